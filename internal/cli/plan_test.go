package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	byRouter = "traffic: {gatewayAPI: {httpRoute: shop}}"
	lean     = "overprovision: false, controlUpTo: 0"
)

func planOf(t *testing.T, manifests string, flags ...string) (f forecast) {
	t.Helper()
	got := offline(t, manifests, "plan -f - -o json "+strings.Join(flags, " "))
	require.Zero(t, got.code, got.stderr)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &f))
	return f
}

func TestPlanCountsPods(t *testing.T) {
	for _, c := range []struct {
		replicas              int
		percent, more, phase  string
		main, canary, control int
		achieved              float64
		weights               *weights
	}{
		{10, "20", byRouter, "canary-20", 10, 2, 2, 20, &weights{60, 20, 20}},
		{10, "21", byRouter, "canary-21", 10, 3, 3, 21, &weights{58, 21, 21}},
		{10, "0", byRouter, "canary-0", 10, 1, 1, 0, &weights{100, 0, 0}},
		{10, "0.5", byRouter, "canary-0-5", 10, 1, 1, 0.5, &weights{99, 0.5, 0.5}},
		{10, "50", byRouter, "canary-50", 10, 5, 0, 50, &weights{50, 50, 0}},
		{10, "50", byRouter + ", analysis: {templates: [http]}", "canary-50", 10, 5, 5, 50, &weights{0, 50, 50}},
		{100, "7", byRouter, "canary-7", 100, 7, 7, 7, &weights{86, 7, 7}}, // floats would make 8 of it
		{4, "50", "", "canary-50", 4, 4, 0, 50, nil},
		{6, "20", "controlUpTo: 0", "canary-20", 6, 2, 0, 25, nil},
		{6, "20", "", "canary-20", 6, 2, 2, 20, nil},
		{4, "50", "overprovision: false", "canary-50", 2, 2, 0, 50, nil},
		{4, "75", "overprovision: false", "canary-75", 1, 3, 0, 75, nil},
		{1, "5", "overprovision: false", "canary-5", 1, 1, 0, 50, nil},
		{1, "95", "overprovision: false", "canary-95", 1, 1, 0, 50, nil},
		{10, "20", "overprovision: false", "canary-20", 6, 2, 2, 20, nil},
		{10, "5", lean, "canary-5", 9, 1, 0, 10, nil},
	} {
		t.Run(fmt.Sprint(c.replicas, " at ", c.percent, " ", c.more), func(t *testing.T) {
			phases := planOf(t, deploymentText(fmt.Sprint("replicas: ", c.replicas))+canaryText("percentages: ["+c.percent+"], "+c.more)).Phases
			require.Len(t, phases, 2)
			assert.Equal(t, forecastPhase{c.phase, c.main, c.canary, c.control, phases[0].Percent, c.achieved, c.weights, nil}, phases[0])
			assert.Equal(t, c.percent, fmt.Sprint(phases[0].Percent))
			assert.Equal(t, forecastPhase{"stable", c.replicas, 0, 0, 100, 100, phases[1].Weights, nil}, phases[1])
		})
	}
}

func TestPlanNamesTheRouter(t *testing.T) {
	for router, c := range map[string]struct {
		fields string
		routes []string
	}{
		"gatewayAPI": {"httpRoutes: [a, b], grpcRoute: a", []string{"HTTPRoute a", "HTTPRoute b", "GRPCRoute a"}},
		"traefik":    {"traefikService: a", []string{"TraefikService a"}},
		"istio":      {"virtualService: a, virtualServices: [b]", []string{"VirtualService a", "VirtualService b"}},
		"traefikV1":  {"ingresses: [a]", []string{"Ingress a"}},
	} {
		f := planOf(t, deploymentText("replicas: 10")+canaryText("percentages: [20], traffic: {"+router+": {"+c.fields+"}}"))
		assert.Equal(t, router, f.Traffic)
		assert.Equal(t, c.routes, f.Routes)
		assert.Equal(t, forecastPhase{"canary-20", 10, 2, 2, 20, 20, &weights{60, 20, 20}, nil}, f.Phases[0])
	}
}

func TestASwitchPutsAWholeCanaryBesideMain(t *testing.T) {
	f := planOf(t, deploymentText("replicas: 10")+canaryText("percentages: [0], traffic: {istio: {virtualService: shop}, switch: true}"))
	assert.Equal(t, forecastPhase{"stable", 10, 10, 0, 100, 100, &weights{0, 100, 0}, nil}, f.Phases[1])
	assert.Equal(t, "stable", f.Peak.Phase)
	assert.Equal(t, 10+3, f.Peak.ExtraPods, "the canary, and main's surge")
}

func TestPlanBoundsTheRollingUpdate(t *testing.T) {
	for update, want := range map[string][2]int{
		"maxSurge: 5, maxUnavailable: 10%": {9, 15},
		"":                                 {8, 13},
		"maxSurge: 0, maxUnavailable: 5%":  {9, 10},
		"maxSurge: 50, maxUnavailable: 50": {0, 20},
	} {
		for _, traffic := range []string{"", byRouter} {
			got := planOf(t, deploymentText("replicas: 10, strategy: {rollingUpdate: {"+update+"}}")+canaryText("percentages: [20], "+traffic)).RollingUpdate
			assert.Equal(t, want, [2]int{got.MinAvailable, got.MaxPods}, update)
		}
	}
}

func TestPlanCountsWhatTheSchedulerReserves(t *testing.T) {
	// A sidecar adds to the containers, a limit stands in for a missing request, and a larger init container wins.
	pod := `replicas: 6, template: {spec: {
	  initContainers: [
	    {name: migrate, resources: {requests: {memory: 1Gi}}},
	    {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 50m}}}],
	  containers: [{name: shop, resources: {requests: {memory: 100Mi}, limits: {cpu: 200m, memory: 2Gi}}}]}}`
	peak := planOf(t, deploymentText(strings.ReplaceAll(pod, "\t", ""))+canaryText("percentages: [20]")).Peak
	assert.Equal(t, "4 extra pods in canary-20, requesting 1 CPU and 4Gi of memory", peak.String())
}

func TestPlanFindsTheReplicaCount(t *testing.T) {
	canary := canaryText("percentages: [50]")
	assert.Equal(t, 1, planOf(t, deploymentText("")+canary).Replicas)
	assert.Equal(t, 3, planOf(t, deploymentText("")+canary+autoscalerText("minReplicas: 3")).Replicas)
	assert.Equal(t, 7, planOf(t, deploymentText("replicas: 7")+canary+autoscalerText("minReplicas: 3")).Replicas)
	assert.Equal(t, 40, planOf(t, deploymentText("replicas: 7")+canary, "--replicas 40").Replicas)
	assert.Contains(t, planOf(t, deploymentText("replicas: 0")+canary).Cautions[0], "no replicas")
}

func TestTwoReplicasSeeTheirSharesBeforeTheStart(t *testing.T) {
	added := deploymentText("replicas: 2") + canaryText("percentages: [70, 95]")
	taken := deploymentText("replicas: 2") + canaryText("percentages: [70, 95], overprovision: false")
	golden(t, "plan-two-replicas",
		offline(t, added, "plan -f -"), offline(t, added, "validate -"), offline(t, taken, "plan -f -"), offline(t, taken, "plan -f - -o json"))
}

func TestPlanPicksOneCanary(t *testing.T) {
	var both string
	for namespace, replicas := range map[string]string{"prod": "9", "staging": "2"} {
		both += strings.ReplaceAll(deploymentText("replicas: "+replicas)+canaryText("percentages: [50]"), "{name: shop}", "{name: shop, namespace: "+namespace+"}")
	}
	assert.Equal(t, 9, planOf(t, both, "shop -n prod").Replicas)
	assert.Equal(t, 2, planOf(t, both, "deployment/shop -n staging").Replicas)
}

func TestPlanRefusesWhatItCannotPlan(t *testing.T) {
	deployment, canary := deploymentText("replicas: 2"), canaryText("percentages: [50]")
	golden(t, "plan-refusals",
		offline(t, "", "plan"),
		offline(t, "", "plan -f a.yaml b.yaml c.yaml"),
		offline(t, deployment, "plan -f -"),
		offline(t, canary, "plan -f -"),
		offline(t, strings.Replace(deployment, "shop", "shpo", 1)+canary, "plan -f -"),
		offline(t, deployment+canaryText("percentages: [50, 5]"), "plan -f - -o json"),
		offline(t, deployment+canary, "plan -f - cart"),
		offline(t, deployment+canary+strings.ReplaceAll(canary, "shop", "cart"), "plan -f -"),
		offline(t, deployment+canary, "plan -f - --replicas -1"),
		offline(t, deployment+canary, "plan -f - -o wide"),
	)
}

func TestExamples(t *testing.T) {
	var transcript []any
	for _, example := range []string{"shop", "phases", "worker", "routed", "traefik", "istio", "nginx", "alb", "traefik-v1", "blue-green", "switch", "no-overprovision"} {
		for _, command := range []string{"validate", "plan -f"} {
			got := offline(t, "", command+" ../../examples/"+example)
			assert.Zero(t, got.code, got.command)
			assert.Empty(t, got.stderr, got.command)
			transcript = append(transcript, got)
		}
	}
	golden(t, "examples", append(transcript, offline(t, "", "plan -f ../../examples/routed -o yaml"))...)
}

func TestTheManualShowsThePlanAsItIs(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), "$ haldane plan -f examples/shop\n"+offline(t, "", "plan -f ../../examples/shop").stdout+"```")
}
