package render

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// folder writes names and texts in turn.
func folder(t *testing.T, namesAndTexts ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(dir, namesAndTexts[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o600))
	}
	return dir
}

func read(text string, parameters map[string]string) (Objects, error) {
	return Source{Files: []string{"-"}, Stdin: []byte(text)}.Read(parameters)
}

func objects(t *testing.T, text string) Objects {
	t.Helper()
	all, err := read(text, nil)
	require.NoError(t, err)
	return all
}

func asJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"

func TestReadTakesExportsAndLists(t *testing.T) {
	assert.Equal(t, objects(t, settings), objects(t, "\ufeff---\r\n---\r\nkind: List\r\nitems:\r\n"+
		"- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: x, resourceVersion: '7'}, status: {}}\r\n"))
}

func TestReadRefusesBadInput(t *testing.T) {
	for complaint, text := range map[string]string{
		"ConfigMap a is also in":     settings + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: c}}\n",
		"metadata.name: is missing":  "apiVersion: v1\nkind: Secret",
		"is not a Kubernetes object": "- 1",
		"pass its directory with -k": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
		"${b} has none":              "kind: x # from-param: ${a}${b}",
	} {
		_, err := read(text, map[string]string{"a": "1"})
		assert.ErrorContains(t, err, complaint)
	}
}

func TestParametersKeepTheirTypeAndStayText(t *testing.T) {
	const text = `---
---
apiVersion: v1
kind: Widget
metadata: {name: w}
spec:
  count: 1 # from-param: ${n}
  label: one # from-param: ${n}
  number: 2 # from-param: ${odd}
  unset: kept # from-param: ${other}
`
	parameters := map[string]string{"n": "4", "odd": "x\ny: z"}
	dir := folder(t, "w.yaml", text, "kustomization.yaml", "resources: [w.yaml]")
	for _, source := range []Source{{Files: []string{dir + "/w.yaml"}}, {Kustomizations: []string{dir}}} {
		got, err := source.Read(parameters)
		require.NoError(t, err)
		assert.JSONEq(t, `{"count": 4, "label": "4", "number": "x\ny: z", "unset": "kept"}`, asJSON(t, got[0].Object["spec"]))
	}
}

func TestKustomizeNeverQuotesASecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
	for _, files := range [][2]string{
		{"secretGenerator: [{name: s, literals: [a=hunter2, b]}]", ""},
		{"secretGenerator: [{name: s, envs: [s.yaml]}]", "hunter2\xff=x"},
		{`patches: [{patch: "{kind: Secret, stringData: {a: hunter2}}"}]`, ""},
		{"resources: [s.yaml]", secret + "  a: hunter2\n  1: x"},
		{"resources: [s.yaml]", secret + "  a: *hunter2"},
	} {
		_, err := Source{Kustomizations: []string{folder(t, "kustomization.yaml", files[0], "s.yaml", files[1])}}.Read(nil)
		require.ErrorContains(t, err, "may quote a Secret")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOverlayMergesOrAdds(t *testing.T) {
	pod := func(metadata, containers string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {" + metadata + "}, spec: {containers: [" + containers + "]}}\n"
	}
	base := pod("name: p", "{name: a, image: a}, {name: b, image: b}")
	original := objects(t, base)
	got, err := original.Overlay(objects(t, pod("name: p, namespace: shop", "{name: b, image: c}")+settings))
	require.NoError(t, err)
	assert.Equal(t, objects(t, pod("name: p, namespace: shop", "{name: a, image: a}, {name: b, image: c}")+settings), got)
	assert.Equal(t, objects(t, base), original)
}

func TestImages(t *testing.T) {
	images, err := ParseImages([]string{"host:5000/a:v2", "b=c@sha256:1", "d=d:v2"})
	require.NoError(t, err)
	var pod any
	require.NoError(t, json.Unmarshal([]byte(`{"initContainers": [{"image": "host:5000/a"}], "containers": [{"image": "b:v1"}], "data": {"image": "d"}}`), &pod))
	images.Set(pod)
	assert.JSONEq(t, `{"initContainers": [{"image": "host:5000/a:v2"}], "containers": [{"image": "c@sha256:1"}], "data": {"image": "d"}}`, asJSON(t, pod))
	assert.Equal(t, []string{"d"}, images.Unmet())
	for _, words := range [][]string{{"a="}, {"a=a:"}, {"=a"}, {"a:1", "a:2"}} {
		_, err := ParseImages(words)
		assert.Error(t, err, words)
	}
}

func TestGlobEntersFoldersAndSkipsOtherFiles(t *testing.T) {
	dir := folder(t, "a.yaml", "", "README.md", "", "more/deep/b.yml", "", "[c].txt", "")
	assert.Equal(t, []string{dir + "/a.yaml", dir + "/more/deep/b.yml"}, Glob(dir+"/*"))
	assert.Equal(t, []string{dir + "/[c].txt"}, Glob(dir+"/[c].txt"))
	assert.Empty(t, Glob(dir+"/gone.yaml"))
}

func TestAManifestMeansWhatItDoesToKubectl(t *testing.T) {
	objects, err := Source{Files: []string{"-"}, Stdin: []byte("{apiVersion: v1, kind: A, metadata: {name: a}, data: {on: no}}")}.Read(nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"true": false}, objects[0].Object["data"])
}

func TestAFaultKeepsItsLineWhereParametersAreSet(t *testing.T) {
	const text = "apiVersion: v1\n\n\nkind: A # from-param: ${kind}\n\nmetadata: {}\n"
	_, err := Source{Files: []string{"-"}, Stdin: []byte(text)}.Read(map[string]string{"kind": "B"})
	assert.ErrorContains(t, err, "standard input:6: metadata.name: is missing")
}

func TestNoNumberForHaldaneIsRenderedAsOctal(t *testing.T) {
	const canary = "apiVersion: haldane.dev/v1alpha1\nkind: Canary\nmetadata: {name: shop}\nspec: {percentages: [05, 010]}\n"
	_, err := read(canary, nil)
	assert.ErrorContains(t, err, ":4: spec.percentages[1]: 010 begins with a zero")
	_, err = Source{Kustomizations: []string{folder(t, "kustomization.yaml", "resources: [canary.yaml]", "canary.yaml", canary)}}.Read(nil)
	assert.ErrorContains(t, err, "canary.yaml:4: spec.percentages[1]: 010 begins with a zero")
	_, err = read("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: shop}\nspec:\n  replicas: 1 # from-param: ${n}\n", map[string]string{"n": "010"})
	assert.ErrorContains(t, err, ":5: spec.replicas: 010 begins with a zero")
}
