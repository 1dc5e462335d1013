package initialise

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/validate"
)

func parse[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func shop(t *testing.T, name string, replicas int32) survey.App {
	d := parse[*appsv1.Deployment](t, `{metadata: {namespace: prod}, spec: {template: {metadata: {labels: {app: shop}}, spec: {containers: [
		{readinessProbe: {httpGet: {path: /health.z}}, livenessProbe: {httpGet: {path: /}}}]}}}}`)
	d.Name, d.Spec.Replicas = name, &replicas
	return survey.App{Deployment: d}
}

func TestPercentagesSuitThePodsAndTheTraffic(t *testing.T) {
	for _, c := range []struct {
		replicas int32
		routed   bool
		rate     float64
		first    v1alpha1.Number
		warned   bool
	}{{1, false, 1000, "25", false}, {5, false, 1000, "10", false}, {20, false, 1000, "5", false}, {1, true, 1000, "5", false}, {1, true, 0.8, "10", false}, {20, true, 0.02, "25", true}} {
		d := newDraft(shop(t, "shop", c.replicas))
		if c.routed {
			d.canary.Spec.Traffic = withRoute(nil, traffic.Route{Kind: "HTTPRoute", Name: "shop"})
		}
		d.trial = survey.Trial{Metrics: []survey.TriedMetric{{Reading: survey.Reading{Counted: true, Rate: c.rate}}}}
		d.canary.Spec.Analysis = &v1alpha1.Analysis{Templates: []string{"http"}}
		d.choosePercentages()
		d.noteTime()
		assert.Equal(t, c.first, d.canary.Spec.Percentages[0], "%+v", c)
		assert.Equal(t, c.warned, len(d.warnings) > 0, "%+v", c)
	}
}

func TestTheRoutedServiceAndAllItsRoutesAreChosen(t *testing.T) {
	// YAML would read these names as a boolean and a number.
	app := shop(t, "no", 2)
	app.Services = parse[[]corev1.Service](t, `[{metadata: {name: "no"}, spec: {selector: {app: shop}}}, {metadata: {name: web}, spec: {selector: {app: shop}}},
		{metadata: {name: other}, spec: {selector: {app: other}}}]`)
	var routes []route
	for _, r := range [][3]string{
		{"HTTPRoute", "404", `{rules: [{backendRefs: [{name: web, port: 80}]}]}`},
		{"HTTPRoute", "elsewhere", `{rules: [{backendRefs: [{name: other, port: 80}]}]}`},
		{"HTTPRoute", "second", `{rules: [{backendRefs: [{name: web, port: 80}]}]}`},
		{"TraefikService", "third", `{weighted: {services: [{name: web, port: 80}]}}`},
	} {
		object := parse[*unstructured.Unstructured](t, `{kind: `+r[0]+`, metadata: {namespace: prod}, spec: `+r[2]+`}`)
		routes = append(routes, route{traffic.Route{Kind: r[0], Name: r[1]}, object})
	}
	d := newDraft(app)
	assert.ErrorContains(t, d.chooseService("other", routes), "--service")
	require.NoError(t, d.chooseService("", routes))
	d.chooseRoutes(routes)
	d.choosePercentages()
	assert.Empty(t, d.warnings)
	assert.Equal(t, "third", d.canary.Spec.Traffic.Traefik.TraefikService)

	d.note("analysis", "a store's words\nkind: stay in their comment")
	errorsOnly := v1alpha1.ChosenTemplate{Name: "http", NoLatency: true}
	filledIn, err := template.Resolve([]string{template.ChosenName(errorsOnly)}, template.Arguments{})
	require.NoError(t, err)
	d.name(errorsOnly, filledIn[0].Spec)
	var text strings.Builder
	d.write(&text)
	written := config.Load([]string{"-"}, strings.NewReader(text.String()), false)
	require.Empty(t, validate.Manifests(written).Errors, text.String())
	assert.Equal(t, d.canary.Spec, written.Canaries[0].Object.Spec)
	assert.Equal(t, d.templates[0].Spec, written.Templates[0].Object.Spec)
	assert.Equal(t, "web", d.canary.Spec.Service)
	assert.Equal(t, v1alpha1.Names{"404", "second"}, d.canary.Spec.Traffic.GatewayAPI.HTTPRoutes)
}

func TestAnAppWithNoRoomGetsACanaryThatNeedsNone(t *testing.T) {
	for want, c := range map[string]struct {
		replicas int32
		limit    survey.Limit
	}{
		"overprovision: false": {4, survey.Limit{Shortage: rollout.OnePodANode}},
		"maxUnavailable: 1":    {2, survey.Limit{Shortage: rollout.PodQuota}},
		"name: stable\n":       {1, survey.Limit{Shortage: rollout.VolumeForOnePod}},
		"httpRoute: shop":      {1, survey.Limit{Shortage: rollout.VolumeForOneNode, Doubtful: true}},
	} {
		d := newDraft(shop(t, "shop", c.replicas))
		d.canary.Spec.Traffic = withRoute(nil, traffic.Route{Kind: "HTTPRoute", Name: "shop"})
		d.choosePercentages()
		d.fitRoom([]survey.Limit{c.limit})
		var text strings.Builder
		d.write(&text)
		written := config.Load([]string{"-"}, strings.NewReader(text.String()), false)
		require.Empty(t, validate.Manifests(written).Errors, text.String())
		assert.Equal(t, d.canary.Spec, written.Canaries[0].Object.Spec)
		assert.Contains(t, text.String(), want)
		assert.NotEmpty(t, d.warnings, want)
	}
}
