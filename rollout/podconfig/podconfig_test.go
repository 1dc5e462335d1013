package podconfig

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// Kubernetes' own types say where a reference can stand, so a new kind of volume fails this test.
func TestEveryKindOfReferenceIsKnown(t *testing.T) {
	var want, known []string
	var walk func(of reflect.Type, path string)
	walk = func(of reflect.Type, path string) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if of == reflect.TypeFor[corev1.LocalObjectReference]() {
			want = append(want, path+"name")
		} else if of.Kind() == reflect.Struct {
			for field := range of.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "secretName" || strings.HasPrefix(path+name, "serviceAccount") {
					want = append(want, path+name)
				}
				walk(field.Type, strings.TrimSuffix(path+name, ".")+".")
			}
		}
	}
	walk(reflect.TypeFor[corev1.PodSpec](), "")
	for _, place := range places() {
		known = append(known, place.Name)
	}
	assert.ElementsMatch(t, want, known)
}

func TestRenameTellsKindsApartAndKeepsTheRest(t *testing.T) {
	var pod map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`
containers: [{envFrom: [{configMapRef: {name: a}}, {secretRef: {name: a, optional: true}}], future: a}]
volumes: [{projected: {sources: [{configMap: {name: a}}, {secret: {name: b}}]}}]
imagePullSecrets: [{name: c}]`), &pod))
	assert.Equal(t, []Ref{{ConfigMap, "a"}, {Secret, "b"}}, Needed(pod))
	assert.Len(t, Used(pod), 4)

	Rename(pod, map[Ref]string{{ConfigMap, "a"}: "copy"})
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	assert.JSONEq(t, `{
"containers": [{"envFrom": [{"configMapRef": {"name": "copy"}}, {"secretRef": {"name": "a", "optional": true}}], "future": "a"}],
"volumes": [{"projected": {"sources": [{"configMap": {"name": "copy"}}, {"secret": {"name": "b"}}]}}],
"imagePullSecrets": [{"name": "c"}]}`, string(text))
}
