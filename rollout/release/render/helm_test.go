package render

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatHelmPrintsIsRead(t *testing.T) {
	hook := func(name, events string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {%s, annotations: {helm.sh/hook: %q}}}\n", name, events)
	}
	const service = "---\n# Source: shop/templates/service.yaml\n{apiVersion: v1, kind: Service, metadata: {name: shop, annotations: null}}\n"
	var leftOut []string
	objects, err := Source{Files: []string{"-"}, Warn: func(format string, args ...any) { leftOut = append(leftOut, fmt.Sprintf(format, args...)) }, Stdin: []byte(
		"Pulled: registry.example.com/shop:1.0.0\nDigest: sha256:00\n---\n# Source: shop/templates/empty.yaml\n" + service + service +
			"---\n{apiVersion: v1, kind: List, items: null}\n" +
			hook("name: a", "test") + hook("generateName: b-", "test-success") + hook("name: a", "pre-delete, post-rollback") +
			hook("name: a", "pre-install") + hook("name: c", "test, Post-Upgrade"))}.Read(nil)
	require.NoError(t, err)
	var got []string
	for _, object := range objects {
		got = append(got, fmt.Sprint(Title(object), HookOf(object)))
	}
	assert.Equal(t, []string{"Service shop{false false}", "ConfigMap a{true false}", "ConfigMap c{false true}"}, got)
	require.Len(t, leftOut, 3)
	assert.Contains(t, leftOut[0], "ConfigMap a is skipped")
}
