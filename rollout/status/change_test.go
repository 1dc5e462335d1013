package status

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout/workload"
)

func template(t *testing.T, text string) workload.Template {
	var fields map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &fields))
	return workload.TemplateFrom(fields)
}

func TestItemsAreMatchedByName(t *testing.T) {
	var lines []string
	for _, c := range Redact(Ordered(ChangesBetween(
		template(t, `spec: {containers: [{name: proxy, image: "p:1"}, {name: shop, image: "shop:1", resources: {}, env: [{name: A, value: a}, {name: B, value: b}]}]}`),
		template(t, `spec: {hostPID: true, containers: [{name: shop, image: "shop:2", resources: {limits: {cpu: "1"}}, env: [{name: B, value: b}]}, {name: proxy, image: "p:1"}]}`),
	))) {
		lines = append(lines, fmt.Sprintf("%s %s %s>%s", c.Verb, c.Field, c.Before, c.After))
	}
	assert.Equal(t, []string{
		"changed containers[shop].image shop:1>shop:2", "removed containers[shop].env[A].value >",
		"added containers[shop].resources.limits.cpu >1", "added hostPID >true",
	}, lines)
}

func TestNoSecretSurvivesRedaction(t *testing.T) {
	const leaky = `{metadata: {annotations: {token: S, "x].image": S}, labels: {key: S}}, spec: {future: [S], volumes: [{name: v, csi: {volumeAttributes: {key: S}}}],
		containers: [{name: shop, command: [S], args: [--key, S], env: [{name: image, value: S}, {name: "a].resources.b", value: S}],
			readinessProbe: {httpGet: {path: S, httpHeaders: [{name: Auth, value: S}]}}, lifecycle: {preStop: {exec: {command: [S]}}}}],
		initContainers: [{name: twice, env: [{name: A, value: S}, {name: A, value: S}]}]}}`
	changes := ChangesBetween(template(t, strings.ReplaceAll(leaky, " S", " hunter1")), template(t, strings.NewReplacer(" S", " hunter2", "[S", "[hunter2").Replace(leaky)))
	require.Len(t, changes, 13)
	for _, c := range changes {
		assert.Contains(t, c.After, "hunter2")
	}
	assert.NotContains(t, fmt.Sprint(Redact(changes)), "hunter")
}
