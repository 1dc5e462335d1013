package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/lab/tools"
)

// lastRelease names the folder that `make last-release` fills.
const lastRelease = "HALDANE_LAST_RELEASE"

func lastReleaseProgram() string { return filepath.Join(os.Getenv(lastRelease), "haldane") }

// Each scenario sets its app up under the last release, with that release's command line. They share one `helm upgrade`.
func TestUpgradeFromTheLastRelease(t *testing.T) {
	tools.Require(t, "kube-apiserver")
	if _, err := os.Stat(lastReleaseProgram()); err != nil {
		tools.SkipOutsideCI(t, "needs the last release, which `make test` builds from Git's history and names in "+lastRelease)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	options := cluster.Options{Routers: true}
	if dir := os.Getenv("HALDANE_LAB_DIR"); dir != "" {
		options.Dir = filepath.Join(dir, "upgrade")
	}
	h, err := install.Prepare(t.Context(), options, install.Options{
		Deploy: "../../deploy", Program: self, Env: []string{asHaldane + "=1"}, Released: os.Getenv(lastRelease),
		Values: []string{"releases.enabled=true", "logLevel=debug"},
	})
	require.NoError(t, err)
	t.Cleanup(h.Stop)
	require.NoError(t, h.InstallReleased(t.Context()))

	runInterrupted(t, h, []scenario{
		routedAnalysisGoesOn, unroutedRolloutGoesOn, configThatWasPutBackGoesWithItsVersion, pipelineKeepsItsWeights, pushedReleaseGoesOn,
		rejectedRevisionStaysHeld, appAtRestIsLeftAlone,
	}, func() error { return upgradeWholly(t.Context(), h) }, func() error { return nil })
	assert.NotRegexp(t, "DATA RACE|panic|cannot [a-z]+ resource|"+secretValue, daemonLog(t, h))
}

// upgradeWholly returns once no pod of the last release is left, so that all which follows is the work of today's.
func upgradeWholly(ctx context.Context, h *install.Haldane) error {
	pods := h.Client.CoreV1().Pods(install.Namespace)
	before, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if _, err := h.Upgrade(ctx, h.Chart()); err != nil {
		return err
	}
	isOld := func(pod corev1.Pod) bool {
		return pod.Spec.Containers[0].Image == before.Items[0].Spec.Containers[0].Image
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		after, err := pods.List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(after.Items, isOld), err
	})
}

func (a *app) lastReleaseRuns(args ...string) {
	a.Helper()
	args = append(args, "--kubeconfig="+a.lab.Kubeconfig, "--namespace="+a.shop.Namespace)
	out, err := exec.CommandContext(a.Context(), lastReleaseProgram(), args...).CombinedOutput()
	require.NoError(a, err, "haldane %s\n%s", strings.Join(args, " "), out)
}

// managedByLastRelease puts the shop under a Canary, and under so many requests a second.
func (a *app) managedByLastRelease(spec string, rate int) {
	a.Helper()
	a.deploy()
	a.apply(canary(spec))
	a.lastReleaseRuns("wait", "shop", "--timeout="+patience.String())
	a.load(rate)
}

// withSettings gives the shop a ConfigMap, and a template to be judged by.
func (a *app) withSettings() {
	a.shop.Edit = readsSettings
	a.apply(configText("ConfigMap", "settings", "LEVEL: old"))
	a.judgeBy("minDuration: 5s, " + errorsMetric)
}

// standing is all that an upgrade must leave as it is: each attempt with its phase, and each pod.
func (a *app) standing() (lines []string) {
	for _, r := range a.rollouts() {
		i := slices.IndexFunc(r.Status.Phases, func(p v1alpha1.PhaseStatus) bool { return p.Name == r.Status.Phase })
		require.GreaterOrEqual(a, i, 0, r.Name)
		phase := r.Status.Phases[i]
		lines = append(lines, fmt.Sprintln(r.Name, r.UID, r.Status.Stage, phase.Name, phase.StartedAt, phase.ServingAt, phase.ReplicaSets))
	}
	pods, err := a.lab.Client.CoreV1().Pods(a.shop.Namespace).List(a.Context(), metav1.ListOptions{})
	require.NoError(a, err)
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			lines = append(lines, pod.Name)
		}
	}
	return lines
}

// awaitStep lengthens one of the Canary's waits, which starts nothing, and returns once the daemon has reported on that.
func (a *app) awaitStep() {
	a.Helper()
	var before, after v1alpha1.Canary
	a.read(v1alpha1.APIVersion, "canaries", "shop", &before)
	change := `{"progressDeadline": "11m"}`
	if before.Spec.Pipeline != nil {
		change = `{"traffic": {"drainDelay": "4s"}}`
	}
	a.kubectl("patch", "canary/shop", "--type=merge", `--patch={"spec": `+change+"}")
	a.until("the new daemon has seen to the app", func() bool {
		a.read(v1alpha1.APIVersion, "canaries", "shop", &after)
		return after.Status.ObservedGeneration > before.Generation
	})
}

// upgradedInMidRollout checks that the attempt stands where it stood, and then has it finished, with no other begun.
func (a *app) upgradedInMidRollout(finish func()) {
	before, attempts := a.standing(), len(a.rollouts())
	a.withoutDaemon(func() {
		a.awaitStep()
		require.Equal(a, before, a.standing())
		finish()
	})
	a.runs(fmt.Sprint(a.shop.Replicas, " main v2"))
	assert.Len(a, a.rollouts(), attempts)
	a.noRequestFailed()
}

// upgradedAtRest looks only once the other scenarios' rollouts have ended, so that a late change is seen too.
func (a *app) upgradedAtRest() {
	before, template := a.standing(), a.template()
	a.withoutDaemon(a.awaitStep)
	assert.Equal(a, before, a.standing())
	assert.Equal(a, template, a.template())
	assert.Equal(a, 2, a.pods.ever("main v1"))
	a.noRequestFailed()
}

// advancedToTheEnd opens the last gate.
func (a *app) advancedToTheEnd(phase string) {
	a.Helper()
	a.atGate(phase)
	a.steer("advance")
	a.wait(0)
	assert.Equal(a, "Promoted", a.rollout().Status.Stage)
	assert.Equal(a, []int{1, 1}, []int{a.pods.ever("canary v2"), a.pods.ever("control v1")})
}

func routedAnalysisGoesOn(a *app) {
	a.shop.Router = sample.HTTPRoute
	// The analysis is long enough to be under way at the upgrade, and the gate keeps the phase if it is not.
	a.judgeBy("minDuration: 30s, " + errorsMetric)
	const phases = "phases: [{name: try, percent: 25, gate: manual}, {name: stable, percent: 100}]"
	a.managedByLastRelease(a.routed("analysis: {templates: [errors]}, "+phases), 40)
	found := a.route()
	a.releaseAlone("v2")
	a.reaches("Analysing", "try")
	split := a.route()
	a.upgradedInMidRollout(func() {
		assert.Equal(a, written(split), written(a.route()))
		a.advancedToTheEnd("try")
		assert.Contains(a, string(a.rollout().Status.Phases[0].Evidence.Result.Raw), `"verdict":"pass"`)
		a.leavesNoTrace(found)
	})
}

func unroutedRolloutGoesOn(a *app) {
	a.withSettings()
	version := "1"
	a.shop.Edit = func(d *appsv1.Deployment) {
		readsSettings(d)
		d.Spec.Template.Labels["version"] = version
	}
	selectVersion := func() {
		a.kubectl("patch", "service/shop", `--patch={"spec": {"selector": {"version": "`+version+`"}}}`)
	}
	a.managedByLastRelease("percentages: [20, 25]", 10)
	selectVersion()
	version = "2"
	a.release("v2")
	a.atGate("canary-20")
	a.lastReleaseRuns("advance", "shop")
	a.atGate("canary-25")
	a.upgradedInMidRollout(func() {
		assert.Contains(a, a.status().Bridges[0], "the selector app=shop instead of app=shop,version=1")
		selectVersion()
		a.advancedToTheEnd("canary-25")
		assert.Equal(a, map[string]string{"app": "shop", "version": "2"}, a.selector())
		assert.NotContains(a, a.service("shop").Annotations, "haldane.dev/selector")
	})
}

// The last release put a pruned ConfigMap back under its own name.
func configThatWasPutBackGoesWithItsVersion(a *app) {
	a.apply(configText("ConfigMap", "settings-1", "LEVEL: old") + configText("ConfigMap", "settings-2", "LEVEL: new"))
	a.shop.Edit = reading("settings-1")
	a.managedByLastRelease("percentages: [25]", 10)
	a.shop.Edit = reading("settings-2")
	a.release("v2")
	a.atGate("canary-25")
	a.kubectl("delete", "configmap/settings-1", "--wait=false")
	a.hasEvent("ConfigKept")
	a.upgradedInMidRollout(func() {
		a.kubectl("get", "configmap/settings-1")
		a.advancedToTheEnd("canary-25")
		assert.NotContains(a, a.kubectl("get", "configmaps", "--output=name"), "settings-1")
	})
}

func pipelineKeepsItsWeights(a *app) {
	a.shop.Router = sample.HTTPRoute
	a.managedByLastRelease(a.routed(byPipeline), 10)
	found := a.route()
	a.lastReleaseRuns("split", "shop", "--image=shop:v2", "--percent=25", "--timeout="+patience.String())
	split := a.route()
	a.upgradedInMidRollout(func() {
		assert.Equal(a, written(split), written(a.route()))
		a.answered("v2", 5)
		a.releaseAlone("v2")
		a.wait(0)
		a.split(0, "--delete")
		a.pipelineLeavesNoTrace(found)
	})
}

func pushedReleaseGoesOn(a *app) {
	a.withSettings()
	a.managedByLastRelease("percentages: [25]", 10)
	manifests := a.files("app.yaml", a.shop.Manifests()+configText("ConfigMap", "settings", "LEVEL: new")+configText("Secret", "settings", "PIN: '123456'"))
	a.lastReleaseRuns("release", "create", "-f", manifests, "--images=shop:v2", "--timeout="+patience.String())
	a.atGate("canary-25")
	a.upgradedInMidRollout(func() {
		assert.Equal(a, []string{"new", "old"}, []string{a.canaryReads()["LEVEL"], a.settings().Data["LEVEL"]})
		a.advancedToTheEnd("canary-25")
		assert.Equal(a, "new", a.settings().Data["LEVEL"])
		a.until("the Release is promoted", func() bool {
			return a.kubectl("get", "release/shop-release-1", "--output=jsonpath={.status.state}") == "Promoted"
		})
	})
	template := a.template()
	a.haldane(0, "release", "create", "-f", manifests, "--images=shop:v2", "--wait", "--timeout="+patience.String())
	assert.Equal(a, template, a.template(), "the same manifests got other digests")
}

func rejectedRevisionStaysHeld(a *app) {
	a.withSettings()
	a.managedByLastRelease(byHand, 10)
	a.release("v2")
	a.atGate("canary-25")
	a.lastReleaseRuns("abort", "shop")
	a.until("it is rolled back", func() bool { return a.rollout().Status.Stage == "RolledBack" })
	a.runs("2 main v1")
	a.upgradedAtRest()

	a.wait(1)
	a.scale(3)
	a.runs("3 main v1")
	a.mainNeverRan("v2")
}

func appAtRestIsLeftAlone(a *app) {
	a.withSettings()
	a.managedByLastRelease(analysed, 10)
	a.upgradedAtRest()

	a.wait(0)
	a.release("v2")
	a.reaches("Analysing", "canary-25")
	a.mainNeverRan("v2")
}
