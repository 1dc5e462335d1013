package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/rollout/report"
)

// quickPolicy leaves the metrics to the template auto, with tolerances that a few hundred requests can prove on a busy machine.
const quickPolicy = `percentages: [50], drain: 1s, analysis: {args: {minDuration: 5s, step: 1s,
	http.errorsAbsolute: 4%, http.clientErrorsAbsolute: 5%, http.latencyRelative: 300%, http.latencyAbsolute: 1s}}`

// twentyApps has two that get requests, shop and cart. The rest are workers of one pod, with no metrics.
func (a *app) twentyApps() map[string]sample.App {
	apps := map[string]sample.App{}
	for _, name := range []string{"shop", "cart"} {
		apps[name] = sample.App{Name: name, Namespace: a.shop.Namespace, PreStop: 5 * time.Second, Edit: func(d *appsv1.Deployment) {
			d.Labels = map[string]string{"tier": "web"}
		}}
	}
	workers := []string{"crashing", "restarted", "singleton", "private", "mail", "mail-canary"}
	for len(workers) < 18 {
		workers = append(workers, fmt.Sprint("worker-", len(workers)))
	}
	for _, name := range workers {
		apps[name] = sample.App{Name: name, Namespace: a.shop.Namespace, Replicas: 1, Worker: true, Edit: func(d *appsv1.Deployment) {
			d.Spec.Template.Labels[cluster.Unscraped] = "true"
			switch name {
			case "singleton":
				d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
			case "private":
				d.Annotations = map[string]string{"haldane.dev/policy": "false"}
			}
		}}
	}
	return apps
}

// reportWhen returns the first report that meets the condition, with its apps by name.
func (a *app) reportWhen(what string, condition func(map[string]report.App) bool) (r report.Report, apps map[string]report.App) {
	a.Helper()
	a.until(what, func() bool {
		r, apps = report.Report{}, map[string]report.App{}
		require.NoError(a, json.Unmarshal([]byte(a.haldane(0, "report", "-o", "json")), &r))
		for _, app := range r.Apps {
			apps[app.Deployment] = app
		}
		return condition(apps) || a.pause(time.Second)
	})
	return r, apps
}

// pause thins out a poll that is costly, and is false.
func (a *app) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-a.Context().Done():
	}
	return false
}

func lacksOf(app report.App) (reasons []string) {
	for _, lack := range app.Lacks {
		reasons = append(reasons, lack.Reason)
	}
	return reasons
}

func (a *app) setImages(tags map[string]string) {
	for name, tag := range tags {
		a.kubectl("set", "image", "deployment/"+name, "shop=shop:"+tag)
	}
}

func fleetGoesFromObservedToEnforced(a *app) {
	var manifests string
	fleet, within := a.twentyApps(), "--timeout="+patience.String()
	for app := range maps.Values(fleet) {
		manifests += app.Manifests()
	}
	a.apply(manifests)
	for _, name := range []string{"shop", "cart"} {
		require.NoError(a, fleet[name].WaitServed(a.Context(), a.lab.Cluster))
		traffic := fleet[name].Load(a.Context(), a.lab.Cluster, 40)
		a.Cleanup(func() { traffic.Stop() })
	}
	a.severalUnmanagedApps()

	a.apply(a.canaryPolicy("mode: observe, " + quickPolicy))
	r, _ := a.reportWhen("the metrics are found", func(apps map[string]report.App) bool {
		return fmt.Sprint(lacksOf(apps["shop"]), lacksOf(apps["cart"])) == "[NoVerdictYet] [NoVerdictYet]"
	})
	assert.Empty(a, r.Enforce, "nothing is ready before its first verdict")
	a.kubectl("wait", "clustercanarypolicy/"+a.shop.Namespace, "--for=jsonpath={.status.generated}=19", within)
	a.haldane(0, "wait", "--all", within)

	a.setImages(map[string]string{"shop": "v2", "cart": "v2-errors", "crashing": "v2-crash"})
	a.kubectl("rollout", "restart", "deployment/restarted")
	assert.Regexp(a, `(?s)/cart +observed: Haldane would have rolled back.*/shop +observed: Haldane would have promoted`, a.haldane(1, "wait", "--all", within))
	r = a.reportOfObservedReleases()

	require.Len(a, r.Enforce[0].Commands, 1)
	a.kubectl(strings.Fields(strings.ReplaceAll(strings.TrimPrefix(r.Enforce[0].Commands[0], "kubectl "), "'", ""))...)
	r, _ = a.reportWhen("shop is enforced", func(apps map[string]report.App) bool { return apps["shop"].Readiness == report.Enforced })
	assert.Equal(a, "1 enforced, 18 not ready, 1 skipped", r.Standing(), "the command enforces only what is ready")

	a.setImages(map[string]string{"cart": "v1"})
	a.haldane(0, "wait", "-l", "tier=web", within)
	a.apply(a.canaryPolicy("mode: enforce, " + quickPolicy))
	a.reportWhen("cart is enforced", func(apps map[string]report.App) bool { return apps["cart"].Readiness == report.Enforced })
	a.haldane(0, "wait", "shop", "cart", within)
	a.setImages(map[string]string{"shop": "v3-errors", "cart": "v3-errors"})
	assert.Regexp(a, `(?s)/shop +rolled back: .*/cart +rolled back: `, a.haldane(1, "wait", "shop", "cart", within))
	a.mainNeverRan("v3-errors")

	r, apps := a.reportWhen("both are over", func(apps map[string]report.App) bool {
		return apps["shop"].Releases.ByOutcome[report.Running]+apps["cart"].Releases.ByOutcome[report.Running] == 0
	})
	assert.Equal(a, "2 rolled back, 1 would promote, 2 would roll back, 1 not judged", r.Releases.String(), "no adoption is a release")
	assert.Equal(a, "17 enforced, 2 not ready, 1 skipped", r.Standing())
	assert.Equal(a, []string{"RecreateStrategy", "NoMetrics"}, lacksOf(apps["singleton"]), "it is still only observed")
	assert.Len(a, r.Rollbacks, 4)
}

func (a *app) severalUnmanagedApps() {
	a.haldane(2, "report")
	a.haldane(2, "wait", "--all")
	a.haldane(2, "check", "--all")
	a.haldane(2, "init", "-l", "tier=none")
	var stream strings.Builder
	var skipped []string
	for line := range strings.Lines(a.haldane(0, "init", "--all", "--no-analysis")) {
		if rest, is := strings.CutPrefix(line, "skipped "+a.shop.Namespace+"/"); is {
			skipped = append(skipped, strings.Split(rest, ":")[0])
		} else if !strings.HasPrefix(line, "warning: ") {
			stream.WriteString(line)
		}
	}
	assert.Equal(a, []string{"private", "singleton"}, skipped)
	applied, err := a.tryKubectl(stream.String(), "create", "--filename=-", "--validate=ignore", "--dry-run=server", "--output=name")
	require.NoError(a, err)
	assert.Equal(a, 18, strings.Count(applied, "canary.haldane.dev/"))
	assert.Contains(a, a.haldane(2, "init", "typo", "shop", "--no-analysis"), "deployment: shop", "one app's trouble does not hide the other")
}

func (a *app) reportOfObservedReleases() report.Report {
	r, apps := a.reportWhen("every search has ended", func(apps map[string]report.App) bool { return !strings.Contains(fmt.Sprint(apps), "Searching") })
	assert.Equal(a, "1 would promote, 2 would roll back", r.Releases.String())
	assert.Equal(a, report.NotReleases{Restarts: 1}, r.NotReleases)
	why := map[string]string{}
	for _, rollback := range r.Rollbacks {
		why[rollback.Deployment] = rollback.Reason
	}
	assert.Equal(a, map[string]string{"cart": "AnalysisFailed", "crashing": "CrashLoop"}, why)
	assert.Len(a, r.TimeToVerdict, 2)
	require.Equal(a, "1 ready, 18 not ready, 1 skipped", r.Standing())
	require.Equal(a, report.Ready, apps["shop"].Readiness)
	assert.Contains(a, a.haldane(0, "report"), r.Enforce[0].Commands[0])
	for name, lack := range map[string]string{
		"cart": "BadReleaseRunning", "singleton": "RecreateStrategy", "private": "OptedOut", "mail": "NameTaken", "restarted": "NoMetrics",
	} {
		assert.Contains(a, lacksOf(apps[name]), lack, name)
	}
	assert.Regexp(a, `(?s)/typo\n +error .*/shop\n`, a.haldane(1, "check", "shop", "typo"))
	assert.Equal(a, 2, strings.Count(a.haldane(0, "check", "-l", "tier=web"), "\nCanary "))
	return r
}
