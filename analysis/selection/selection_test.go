package selection

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatchersAreReadAsPeopleAndShellsLeaveThem(t *testing.T) {
	for _, text := range []string{
		`group="canary",pod=~"shop-.*"`,
		` { pod =~ 'shop-.*', group = "canary", } `,
		`group=canary, pod=~shop-.*`,
		`group="canary",group="canary",pod=~"shop-.*"`,
	} {
		matchers, err := ParseMatchers(text)
		require.NoError(t, err, text)
		assert.Equal(t, `group="canary",pod=~"shop-.*"`, FormatMatchers(matchers))
	}
}

func TestADottedLabelNeedsNoQuotes(t *testing.T) {
	for _, text := range []string{`k8s.pod.name=~"shop.*"`, `k8s.pod.name=~shop.*`, `{"k8s.pod.name"=~"shop.*"}`} {
		matchers, err := ParseMatchers(text)
		require.NoError(t, err, text)
		assert.Equal(t, `"k8s.pod.name"=~"shop.*"`, FormatMatchers(matchers))
	}
}

func TestWhatIsNotMatchersIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                         "no matchers",
		`canary`:                   "not label matchers",
		`"canary"`:                 "has no label",
		`group=`:                   "not label matchers",
		`group=“canary”`:           "not label matchers",
		`up{group="canary"}`:       "not label matchers",
		`a="b"} or up{a="c"`:       "not label matchers",
		`pod=~"("`:                 "missing closing )",
		`pod="{{args.hash}}"`:      "{{args.hash}} was not expanded",
		`pod="${HASH}"`:            "${HASH} was not expanded",
		strings.Repeat(" a", 3000): "longer than",
	} {
		_, err := ParseMatchers(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFileNamedLikeABuiltInTemplateIsReadOnlyByItsPath(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("http", []byte("kind: ClusterAnalysisTemplate\napiVersion: haldane.dev/v1alpha1\nmetadata: {name: own}\n"+
		"spec: {metrics: [{name: m, gauge: {query: x}, tolerance: {relative: 9%}}]}"), 0o600))
	templates, err := (&Templates{Refs: []string{"http", "./http"}, Args: []string{"filter=route=\"/a\""}}).Load(nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"http", "own"}, []string{templates[0].Name, templates[1].Name})
	assert.Contains(t, templates[0].Spec.Metrics[0].Ratio.Total, `route="/a"`)
}

func TestAnArgumentWithTwoValuesIsRefused(t *testing.T) {
	_, err := parseArgs([]string{"a=1", "a=2"})
	assert.ErrorContains(t, err, "given twice")
}
