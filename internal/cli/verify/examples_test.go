package verify

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const examples = "../../../examples/pipelines"

// lookUp follows keys and indexes into an example.
func lookUp(t *testing.T, file string, path ...any) (value any) {
	text, err := os.ReadFile(filepath.Join(examples, file))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(text, &value))
	for _, step := range path {
		if key, isKey := step.(string); isKey {
			value = value.(map[string]any)[key]
		} else {
			value = value.([]any)[step.(int)]
		}
	}
	return value
}

func containerArgs(t *testing.T, container any, fill ...string) (args []string) {
	fields := container.(map[string]any)
	require.Equal(t, []any{"/haldane"}, fields["command"])
	for _, arg := range fields["args"].([]any) {
		args = append(args, strings.NewReplacer(fill...).Replace(arg.(string)))
	}
	return args
}

func cloudDeployArgs(t *testing.T, file string, path ...any) []string {
	return containerArgs(t, lookUp(t, file, append([]any{"serialPipeline", "stages", 0, "strategy", "canary", "canaryDeployment"}, path...)...))
}

// serveHTTP stores what the built-in http reads, for the pods of a ReplicaSet shop-NAME.
func (a *app) serveHTTP(name string, errorsPerSecond float64) {
	a.serve(name, errorsPerSecond)
	a.latency(name, "http_request_duration_seconds", 1, 1)
}

// runExample changes only where the metrics are.
func (a *app) runExample(args []string) result {
	a.now = second(0)
	return a.haldane(a.t.Context(), append(args, "--prometheus", a.address, "--namespace", a.namespace)...)
}

func exampleScenarios() scenarios {
	verifyJob := func(t *testing.T) []string {
		return cloudDeployArgs(t, "cloud-deploy-verify.yaml", "verify", "tasks", 0)
	}
	check := func(t *testing.T) []string {
		return cloudDeployArgs(t, "cloud-deploy-analysis.yaml", "analysis", "customChecks", 0, "task")
	}
	all := scenarios{
		"Cloud Deploy's analysis check is not failed by the last release's canary": func(t *testing.T, a *app) {
			a.environ = []string{"CLOUD_DEPLOY_PHASE=canary-10"}
			a.from, a.until = -600, 420
			a.serveHTTP("5d8f7", 0.1)
			a.from, a.until = -600, -120
			a.serveHTTP("canary-66b8d", 5)
			a.from, a.until = -30, 420
			a.serveHTTP("canary-7c9b4", 0.1)
			a.runExample(check(t)).exits(t, 0)
		},
	}
	for code, release := range []struct {
		name, verdict string
		errors        float64
	}{{"good", "pass", 0.1}, {"bad", "fail", 5}} {
		inCanary := func(a *app, canary string) {
			a.environ = []string{"CLOUD_DEPLOY_PHASE=canary-10"}
			a.serveHTTP("5d8f7", 0.1)
			a.serveHTTP(canary, release.errors)
		}
		all["Cloud Deploy's verify job, "+release.name] = func(t *testing.T, a *app) {
			inCanary(a, "canary-7c9b4")
			a.runExample(verifyJob(t)).exits(t, code)
		}
		all["Cloud Deploy's analysis check, "+release.name] = func(t *testing.T, a *app) {
			inCanary(a, "canary-7c9b4")
			a.runExample(check(t)).exits(t, code)
		}
		all["both in Cloud Deploy's stable phase, "+release.name] = func(t *testing.T, a *app) {
			a.environ = []string{"CLOUD_DEPLOY_PHASE=stable"}
			a.from, a.until = -2100, -100
			a.serveHTTP("5d8f7", 0.1)
			a.from, a.until = -700, 25
			a.serveHTTP("canary-7c9b4", release.errors)
			a.from, a.until = -130, 420
			a.serveHTTP("7c9b4", release.errors)
			assert.Contains(t, a.runExample(verifyJob(t)).exits(t, code).stdout, "this is less reliable")
			assert.Contains(t, a.runExample(check(t)).exits(t, code).stdout, "this is less reliable")
		}
		all["Argo's Job, "+release.name] = func(t *testing.T, a *app) {
			inCanary(a, "7c9b4")
			log := a.file("termination-log", "")
			job := lookUp(t, "argo-job.yaml", "spec", "metrics", 0, "provider", "job", "spec", "template", "spec", "containers", 0)
			a.runExample(containerArgs(t, job, "{{args.rollout}}", "shop", "{{args.canary-hash}}", "7c9b4", "{{args.stable-hash}}", "5d8f7",
				"/dev/termination-log", log)).exits(t, code)
			assertHolds(t, log, strings.ToUpper(release.verdict))
		}
		all["the CI step, "+release.name] = func(t *testing.T, a *app) {
			inCanary(a, "canary-7c9b4")
			summary, junit := a.file("summary", ""), a.file("canary.xml", "")
			shell := exec.CommandContext(t.Context(), "sh", "-c", `haldane() { printf '%s\n' "$@"; }; . `+examples+"/ci-step.sh")
			shell.Env = []string{"PROMETHEUS_URL=" + a.address, "GITHUB_STEP_SUMMARY=" + summary, "JUNIT_FILE=" + junit}
			words, err := shell.Output()
			require.NoError(t, err)
			a.runExample(strings.Split(strings.TrimSpace(string(words)), "\n")).exits(t, code)
			assertHolds(t, summary, "Canary analysis: "+release.verdict)
			assertHolds(t, junit, `<testcase name="http-errors"`)
		}
	}
	return all
}

func assertHolds(t *testing.T, file, text string) {
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(content), text)
}
