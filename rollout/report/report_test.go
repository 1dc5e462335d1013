package report

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/status"
)

// minute is a time. The report is made at minute 1000, and attempt n starts at minute 60n.
func minute(n int) time.Time { return time.Date(2025, time.March, 4, 0, n, 0, 0, time.UTC) }

func decode[T any](t *testing.T, layout string, args ...any) *T {
	value := new(T)
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, layout, args...), value))
	return value
}

type world struct {
	*objects
	t *testing.T
}

func newWorld(t *testing.T) world {
	w := world{newObjects(), t}
	w.hasWebhook, w.namespaces["prod"] = true, &metav1.ObjectMeta{Name: "prod"}
	return w
}

func (w world) policy(selected, skipped int, more string) {
	w.policies = append(w.policies, fleet.Read(decode[v1alpha1.ClusterCanaryPolicy](w.t,
		`{metadata: {name: web}, spec: {selector: {}, canary: {mode: observe}}, status: {selected: %d, skipped: %d}, %s}`, selected, skipped, more)))
}

const (
	found     = `auto: {reason: MetricsFound, templates: [{name: http}]}`
	generated = `state: Observing, ` + found + `, policy: {names: [web], generated: true, inherited: {mode: observe, analysis: {templates: [auto]}}, fields: {mode: ClusterCanaryPolicy/web}}`
)

func (w world) deployment(name, meta string) {
	w.addDeployment(decode[appsv1.Deployment](w.t, `{metadata: {namespace: prod, name: %s, %s}, spec: {replicas: 10}}`, name, meta))
}

// app takes each attempt as: version, trigger, stage or observed outcome, reason, and the requests in its ten minutes.
func (w world) app(app, spec, state string, attempts ...string) {
	w.deployment(app, "labels: {app: "+app+"}")
	w.addCanary(decode[v1alpha1.Canary](w.t, `{metadata: {namespace: prod, name: %s}, spec: {deployment: %[1]s, %s}, status: {%s}}`, app, spec, state))
	for i, text := range attempts {
		if text == "pruned" {
			continue
		}
		words, start, end := append(strings.Fields(text), "6000"), minute(60*(i+1)).Format(time.RFC3339), minute(60*(i+1)+10).Format(time.RFC3339)
		stage := "stage: Observed, observation: {outcome: " + words[2] + "}"
		if ending, held := map[string]string{"Promoted": "Accepted", "RolledBack": "Rejected", "Superseded": "PolicyChanged"}[words[2]]; held {
			stage = "stage: " + words[2] + ", ending: " + ending
		}
		w.addRollout(decode[v1alpha1.Rollout](w.t, `{metadata: {namespace: prod, name: %s-%d}, spec: {deployment: %[1]s, attempt: %[2]d, revision: %[3]s, essence: %[3]s, trigger: %[4]s},
			status: {%[5]s, result: {reason: %[6]s}, startedAt: %[8]s, endedAt: %[9]s,
			phases: [{servingAt: %[8]s, endedAt: %[9]s, evidence: {at: %[9]s, result: {verdict: undecided, requests: %[7]s}}}]}}`,
			app, i+1, words[0], words[1], stage, words[3], words[4], start, end))
	}
}

func (w world) report(q Query) Report {
	if q.Period == 0 {
		q.Period = 24 * time.Hour
	}
	return w.fleet(minute(1000)).Report(q)
}

const (
	passed = "v2 NewRevision WouldPromote AnalysisPassed"
	failed = "v2 NewRevision WouldRollBack AnalysisFailed"
)

func TestWhatCountsAsARelease(t *testing.T) {
	const rejected = "v2 NewRevision RolledBack AnalysisFailed"
	for want, attempts := range map[string][]string{
		"; 2 adoptions, 1 restart; 0":                    {"v1 FirstDeployment Promoted X", "v1 Restart Promoted X", "v1 Reapplied Promoted X"},
		"; 1 adoption; 0":                                {"v2 NewRevision RolledBack RejectedEarlier"},
		"1 promoted; 1 retry; 1":                         {rejected, "v2 Retry Promoted AnalysisPassed"},
		"1 promoted; 1 retry; 0":                         {"v2 NewRevision Superseded PolicyChanged", "v2 NewRevision Promoted AnalysisPassed"},
		"2 rolled back; 1 retry; 2":                      {rejected, "v3 NewRevision RolledBack CrashLoop", rejected},
		"2 promoted with no verdict; ; 0":                {"v2 Hotfix Promoted Hotfix", "v3 NewRevision Promoted PromotedByHand"},
		"1 would roll back; 1 retry; 1":                  {failed, "v2 Retry CutShort NewRevision"},
		"1 would promote; 1 restart; 0":                  {passed, "v2 Restart NotJudged Restart"},
		"2 would promote, 1 not judged; ; 0":             {passed, "v1 Return NotJudged Return", passed},
		"1 undecided, 1 cut short, 1 still running; ; 0": {"v2 NewRevision Undecided NoData", "v3 NewRevision CutShort NewRevision", "v4 NewRevision Judging X"},
	} {
		w := newWorld(t)
		w.app("shop", "", generated, attempts...)
		r := w.report(Query{})
		assert.Equal(t, want, fmt.Sprint(r.Releases, "; ", r.NotReleases, "; ", len(r.Rollbacks)), attempts)
	}
}

func TestOnlyVerdictsAreTimed(t *testing.T) {
	w := newWorld(t)
	w.app("shop", "", "state: Stable", "v2 NewRevision RolledBack Inconclusive", "v3 NewRevision RolledBack AnalysisFailed", "v3 Retry Promoted AnalysisPassed", "v4 Hotfix Promoted Hotfix")
	r := w.report(Query{})
	assert.Equal(t, []Timing{{Promoted, 1, 600, 600}, {RolledBack, 1, 600, 600}}, r.TimeToVerdict)
	assert.Equal(t, "rolled back; tried again: promoted", r.Rollbacks[0].Heading())
}

func TestThePeriod(t *testing.T) {
	w := newWorld(t)
	w.app("shop", "", generated, "pruned", failed, "v3 NewRevision WouldPromote AnalysisPassed")
	r := w.report(Query{})
	assert.Equal(t, minute(120), r.Apps[0].CoveredFrom.UTC())
	assert.Contains(t, r.Warnings[0], "not wholly covered for prod/shop")

	r = w.report(Query{Period: 850 * time.Minute})
	assert.Equal(t, "1 would promote", r.Releases.String())
	assert.Empty(t, r.Warnings)
	assert.Equal(t, Ready, w.report(Query{Period: time.Minute}).Apps[0].Readiness, "readiness does not depend on the period")
}

func TestWhatAnAppLacks(t *testing.T) {
	for _, c := range []struct {
		want, state string
		attempts    []string
	}{
		{"Ready", generated, []string{passed}},
		{"Ready", generated, []string{failed, "v1 Return NotJudged Return", "v3 NewRevision Undecided LoadChanged"}},
		{"NotReady NoVerdictYet", generated, nil},
		{"NotReady NoVerdictYet", generated, []string{failed + " 0", "v1 Return NotJudged Return"}},
		{"NotReady TooLittleTraffic", generated, []string{passed + " 20"}},
		{"NotReady TooLittleTraffic", generated, []string{passed, "v3 NewRevision Undecided Inconclusive"}},
		{"NotReady NoData", generated, []string{passed, "v3 NewRevision Undecided NoData"}},
		{"NotReady BadReleaseRunning", generated, []string{failed}},
		{"NotReady BadReleaseRunning", generated, []string{failed, "v3 NewRevision WouldPromote AnalysisPassed", "v2 Retry Judging X"}},
		{"NotReady RecreateStrategy", generated + ", lacks: [{reason: RecreateStrategy}]", []string{passed}},
		{"NotReady ObserveOnly", "state: Observing", []string{passed}},
		{"NotReady NotYetObserved", "", nil},
		{"NotReady Bypassed", "state: Bypassed, reason: Bypassed", nil},
		{"Enforced NoMetrics", "state: Stable, lacks: [{reason: NoMetrics}]", nil},
	} {
		w := newWorld(t)
		w.app("shop", "", c.state, c.attempts...)
		r := w.report(Query{})
		got := string(r.Apps[0].Readiness)
		for _, lack := range r.Apps[0].Lacks {
			got += " " + lack.Reason
		}
		assert.Equal(t, c.want, got, c.attempts)
		assert.Equal(t, c.want == "Ready", len(r.Enforce) > 0, c.want)
	}
}

func commands(r Report) (all []string) {
	for _, step := range r.Enforce {
		all = append(all, step.Commands...)
	}
	return all
}

func TestTheCommandsEnforceOnlyWhatIsReady(t *testing.T) {
	const onlyShop = `kubectl patch canaries.haldane.dev shop -n prod --type=merge -p '{"spec":{"mode":"enforce"}}'`
	w := newWorld(t)
	w.policy(3, 1, "")
	w.deployment("private", `annotations: {haldane.dev/policy: "false"}`)
	w.app("shop", "", generated, passed)
	w.app("cart", "", generated)
	r := w.report(Query{})
	assert.Equal(t, "1 ready, 1 not ready, 1 skipped", r.Standing())
	assert.Equal(t, []string{onlyShop}, commands(r))

	w.app("cart", "", generated, passed)
	assert.Equal(t, []string{`kubectl patch clustercanarypolicies.haldane.dev web --type=merge -p '{"spec":{"canary":{"mode":"enforce"}}}'`}, commands(w.report(Query{})))
	assert.Equal(t, []string{onlyShop}, commands(w.report(Query{Selector: labels.Set{"app": "shop"}.AsSelector()})), "the policy has an app that was not looked at")
	assert.Len(t, w.report(Query{HidePolicies: true}).Apps, 2)
	assert.Empty(t, w.report(Query{Visible: func(string) bool { return false }}).Apps)

	w = newWorld(t)
	w.app("own", "mode: observe", "state: Observing, "+found, passed)
	assert.Contains(t, commands(w.report(Query{}))[0], `"templates":["auto"]`, "enforcing implies no analysis")

	w = newWorld(t)
	w.policy(2, 0, "unchecked: true")
	w.app("shop", "", generated, passed)
	w.hasWebhook, w.canaries[name{Namespace: "prod", Name: "shop"}].Unchecked = false, true
	r = w.report(Query{})
	assert.Contains(t, r.Enforce[0].Message, "observeOnly=false")
	assert.Equal(t, []string{`kubectl patch clustercanarypolicies.haldane.dev web --type=merge -p '{"unchecked":null}'`, onlyShop}, commands(r))
}

// pages has 1200 Canaries, and refuses the policies.
type pages struct{ requests int }

func (p *pages) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	p.requests++
	return errors.New("not here")
}

func (p *pages) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	p.requests++
	switch o := (&client.ListOptions{}).ApplyOptions(options); list := list.(type) {
	case *v1alpha1.ClusterCanaryPolicyList:
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))
	case *v1alpha1.CanaryList:
		from := len(o.Continue)
		for i := from; i < min(from+int(o.Limit), 1200); i++ {
			list.Items = append(list.Items, v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Deployment: fmt.Sprint("app-", i)}})
		}
		if next := from + len(list.Items); next < 1200 {
			list.Continue = strings.Repeat(".", next)
		}
	}
	return nil
}

func TestReadingTakesAFewPagedRequests(t *testing.T) {
	var cluster pages
	f, err := Read(t.Context(), &cluster, "", status.Daemons{At: minute(0)})
	require.NoError(t, err)
	r := f.Report(Query{Period: time.Hour})
	assert.Len(t, r.Apps, 1200)
	assert.Equal(t, 9, cluster.requests)
	assert.Contains(t, r.Warnings[0], "selects but skips are not shown")
}
