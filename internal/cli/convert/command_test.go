package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/internal/cli"
)

const canary = "apiVersion: flagger.app/v1beta1\nkind: Canary\nmetadata: {name: shop}\nspec:\n  targetRef: {name: shop}\n  analysis:\n    stepWeights: [5, 25]\n    mirror: true\n"

func run(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	root := cli.New("", Command())
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errs)
	return cli.Run(t.Context(), root), out.String(), errs.String()
}

func TestAPartialConversionExitsZeroIsValidAndListsItsLosses(t *testing.T) {
	code, stdout, stderr := run(t, canary, "convert", "-")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "lost: standard input:8: Canary shop: spec.analysis.mirror: ")
	code, verdict, _ := run(t, stdout, "validate", "-")
	assert.Zero(t, code)
	assert.Equal(t, "valid: 1 Canary\n", verdict)
}

func TestFilesAsPeopleSaveThemConvertAlike(t *testing.T) {
	_, want, _ := run(t, canary, "convert", "-")
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(canary, "\n", "\r\n"),
		"---\n# nothing\n---\n" + canary + "---\n",
		strings.Replace(canary, "[5, 25]", `["5", 25.0]`, 1),
		"apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(canary, "\n", "\n  ") + "status: {phase: Succeeded}\n",
	} {
		_, got, stderr := run(t, text, "convert", "-")
		assert.Equal(t, want, got, stderr)
	}
}

func TestAFolderIsReadOnce(t *testing.T) {
	code, _, stderr := run(t, "", "convert", "../../convert/testdata", "-f", "../../convert/testdata/argo.yaml")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "wrote 11 objects")
}

func TestBadInputWritesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"": "the input has no Argo Rollout",
		strings.Replace(canary, "Canary", "canary", 1): "standard input:2: kind: is misspelt; write Canary",
		"hello":                           "standard input:1: is not a Kubernetes object",
		"a: 1":                            "standard input:1: kind: is missing",
		"{apiVersion: v1, kind: Service}": "the input has no Argo Rollout",
		canary + "---\n\tbroken":          "standard input:10: is not valid YAML",
		strings.Replace(canary, "[5, 25]", "[5%]", 1):                  "standard input:7: spec.analysis.stepWeights[0]: is not a number",
		strings.Replace(canary, "{name: shop}", "{name: $APP}", 1):     "standard input:3: metadata.name: must be a name",
		strings.Replace(canary, "Ref: {", "Ref: {kind: DaemonSet,", 1): "nothing could be converted",
	} {
		code, stdout, stderr := run(t, text, "convert", "-")
		assert.Equal(t, 2, code, text)
		assert.Empty(t, stdout, text)
		assert.Contains(t, stderr, want, text)
	}
	code, _, stderr := run(t, "", "convert", "absent.yaml")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "absent.yaml: no such file")
}
