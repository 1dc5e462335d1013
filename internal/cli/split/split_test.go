package split

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func deployment(t *testing.T, fields string) *unstructured.Unstructured {
	text, err := yaml.YAMLToJSON([]byte("{apiVersion: apps/v1, kind: Deployment, " + fields + "}"))
	require.NoError(t, err)
	object := &unstructured.Unstructured{}
	require.NoError(t, object.UnmarshalJSON(text))
	return object
}

func TestBadFlagsAreRefusedBeforeTheClusterIsAsked(t *testing.T) {
	for flags, want := range map[string]string{
		"":                            "give --percent, or --delete",
		"--percent=0,5":               "a point for decimals",
		"--percent=0.001":             "at most two decimals",
		"--percent=-1":                "from 0 to 100",
		"--percent=51%":               "add --no-control",
		"--percent=5 --image=":        "is a variable unset?",
		"--percent=5 --image=shop:":   "is a variable unset?",
		"--percent=5 --delete":        "--delete cannot be used with",
		"--percent=5 --container=app": "need --image",
		"--percent=5 --dry-run=maybe": "none, client or server",
		"--percent=5 --timeout=-1s":   "must not be negative",
		"--percent=5 --image=a --label=a --keep-labels": "not both",
	} {
		var out strings.Builder
		root := cli.New("", Command())
		root.SetArgs(append([]string{"split", "shop", "--kubeconfig=" + t.TempDir() + "/none"}, strings.Fields(flags)...))
		root.SetErr(&out)
		assert.Equal(t, 2, cli.Run(t.Context(), root), flags)
		assert.Contains(t, out.String(), want, flags)
	}
}

func TestAGroupIsMainsPodsUnderOtherLabels(t *testing.T) {
	main := deployment(t, `metadata: {name: shop, labels: {argocd: shop}}, spec: {replicas: 10, paused: true, minReadySeconds: 3, template: {
		metadata: {labels: {app: shop, track: main}},
		spec: {terminationGracePeriodSeconds: 30, futureField: 1, containers: [{name: app, image: "shop:v1"}, {name: proxy, image: "proxy:v1", lifecycle: {preStop: {exec: {command: [drain]}}}}]}}}`)
	canary, err := withImage(workload.TemplateOf(main.Object), "app", "shop:v2")
	require.NoError(t, err)
	got := deployment(t, "metadata: {name: shop-canary}")
	(&source{main: main, canary: canary, label: "track", value: "main", drain: 15 * time.Second}).fill(got, rollout.Canary)
	assert.Equal(t, deployment(t, `metadata: {name: shop-canary, labels: {haldane.dev/group: canary}}, spec: {
		minReadySeconds: 3, revisionHistoryLimit: 0, strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}},
		selector: {matchLabels: {haldane.dev/split: shop-canary}}, template: {
		metadata: {labels: {app: shop, track: main-canary, haldane.dev/group: canary, haldane.dev/split: shop-canary}},
		spec: {terminationGracePeriodSeconds: 45, futureField: 1, containers: [
			{name: app, image: "shop:v2", lifecycle: {preStop: {sleep: {seconds: 15}}}}, {name: proxy, image: "proxy:v1", lifecycle: {preStop: {exec: {command: [drain]}}}}]}}}`), got)

	for value, want := range map[string]string{"": "control", strings.Repeat("x", 63): strings.Repeat("x", 55) + "-control"} {
		assert.Equal(t, want, (&source{main: main, label: "app", value: value}).labels(rollout.Control)["app"])
	}
}

func TestTheContainerIsNeverGuessed(t *testing.T) {
	template := func(annotations string) workload.Template {
		return workload.TemplateOf(deployment(t, "spec: {template: {metadata: {annotations: {"+annotations+"}}, spec: {containers: [{name: a}, {name: b}], initContainers: [{name: c}]}}}").Object)
	}
	for _, name := range []string{"", "d"} {
		_, err := withImage(template(""), name, "new")
		assert.ErrorContains(t, err, "its containers are a, b, c")
	}
	for name, want := range map[string]string{"": "b", "a": "a", "c": "c"} {
		got, err := withImage(template(defaultContainer+": b"), name, "new")
		require.NoError(t, err)
		assert.Contains(t, got, `{"image":"new","name":"`+want+`"}`)
	}
}

func TestTheLabelThatNamesTheAppIsChangedLast(t *testing.T) {
	for keys, want := range map[string]string{"app": "app", "app track": "track", "app.kubernetes.io/name app.kubernetes.io/instance": "app.kubernetes.io/instance"} {
		selector := map[string]string{}
		for key := range strings.FieldsSeq(keys) {
			selector[key] = "shop"
		}
		got, err := pickLabel(selector, "")
		require.NoError(t, err)
		assert.Equal(t, want, got)
		_, err = pickLabel(selector, "other")
		assert.ErrorContains(t, err, "has no label other")
	}
}

func TestTheControlIsWhatMainRuns(t *testing.T) {
	main := deployment(t, "metadata: {uid: main}, spec: {template: {spec: {hostname: new}}}")
	replicaSet := func(owner, version, available string) unstructured.Unstructured {
		return *deployment(t, "metadata: {ownerReferences: [{uid: "+owner+", controller: true}]}, spec: {template: {spec: {hostname: "+version+"}}}, status: {availableReplicas: "+available+"}")
	}
	old, other := replicaSet("main", "old", "2"), replicaSet("other", "other", "9")
	assert.Contains(t, running(main, []unstructured.Unstructured{other, old, replicaSet("main", "new", "1")}), "old")
	assert.Contains(t, running(main, []unstructured.Unstructured{replicaSet("main", "new", "2"), old}), "new")
	assert.Contains(t, running(main, []unstructured.Unstructured{replicaSet("main", "old", "0")}), "new")
}

func TestExitCodes(t *testing.T) {
	const waits = -1
	for name, c := range map[string]struct {
		asked, annotated, active, replicas string
		state                              v1alpha1.CanaryState
		weight                             v1alpha1.Number
		stale                              bool
		after                              time.Duration
		want                               int
	}{
		"active":               {"5", "5", "true", "1", v1alpha1.StateStable, "5", false, 0, 0},
		"a stale status":       {"5", "5", "true", "1", v1alpha1.StateStable, "5", true, 0, waits},
		"not yet marked anew":  {"5", "5", "false", "1", v1alpha1.StateStable, "5", false, 0, waits},
		"still draining":       {"5", "5", "true", "3", v1alpha1.StateProgressing, "5", false, 0, waits},
		"stalled":              {"5", "5", "false", "1", v1alpha1.StateStalled, "0", false, 0, 1},
		"blocked for a moment": {"5", "5", "false", "1", v1alpha1.StateBlocked, "0", false, time.Second, waits},
		"blocked":              {"5", "5", "false", "1", v1alpha1.StateBlocked, "0", false, status.BlockedGrace, 2},
		"main has no pods":     {"5", "5", "false", "0", v1alpha1.StateStable, "0", false, 0, 2},
		"superseded":           {"5", "25", "true", "3", v1alpha1.StateStable, "25", false, 0, 4},
		"withdrawn":            {"0", "0", "false", "0", v1alpha1.StateStable, "0", false, 0, 0},
		"withdrawn if blocked": {"0", "0", "false", "0", v1alpha1.StateBlocked, "0", false, 0, 0},
		"not yet withdrawn":    {"0", "0", "false", "1", v1alpha1.StateBlocked, "0", false, 0, waits},
	} {
		groups := func(percent string) status.Groups {
			return status.Groups{Canary: deployment(t, `metadata: {annotations: {a/canary-percent: "`+percent+`", a/canary-active: "`+c.active+`"}}, spec: {replicas: `+c.replicas+"}")}
		}
		w := &waiter{prefix: "a", withdrawing: c.asked == "0"}
		w.request = groups(c.asked).Request("a")
		look := status.App{Groups: groups(c.annotated), Canary: &v1alpha1.Canary{
			Spec:   v1alpha1.CanarySpec{Pipeline: &v1alpha1.Pipeline{}},
			Status: v1alpha1.CanaryStatus{State: c.state, Pipeline: &v1alpha1.PipelineStatus{Percent: c.weight}},
		}}
		if c.stale {
			look.Canary.Generation++
		}
		start := time.Now()
		_, _ = w.observe(look, start)
		done, err := w.observe(look, start.Add(c.after))
		got := 0
		if coded := (exitError{}); errors.As(err, &coded) {
			got = coded.ExitCode()
		} else if err != nil {
			got = 2
		} else if !done {
			got = waits
		}
		assert.Equal(t, c.want, got, name)
	}
}
