package template

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestBuiltInTemplatesNeedNoArgumentsAndShareNoMetricsName(t *testing.T) {
	require.Equal(t, []string{"grpc", "http", "ingress-nginx", "istio", "istio-ambient", "linkerd", "resources", "spring", "traefik"}, BuiltInNames())
	templates, err := Resolve(BuiltInNames(), Arguments{})
	require.NoError(t, err)
	names := map[string]bool{}
	for _, template := range templates {
		for _, metric := range template.Spec.Metrics {
			assert.False(t, names[metric.Name], metric.Name)
			names[metric.Name] = true
		}
	}
}

func TestABuiltInTemplatesTextIsAValidFileThatUsesEachArgument(t *testing.T) {
	for _, name := range BuiltInNames() {
		templates, faults := FromManifests(config.Load([]string{"-"}, bytes.NewReader(BuiltInText(name)), false))
		require.Empty(t, faults)
		assert.Equal(t, []v1alpha1.AnalysisTemplate{*BuiltIn(name)}, templates)
		assert.Equal(t, name, templates[0].Name)
		for _, argument := range templates[0].Spec.Args {
			assert.Contains(t, string(BuiltInText(name)), "$("+argument.Name+")")
		}
	}
}

func TestANameIsSoughtInEachSourceInTurnAndThenAmongTheBuiltIn(t *testing.T) {
	lookup := func(mark string, has ...string) func(string) *v1alpha1.AnalysisTemplate {
		templates := map[string]*v1alpha1.AnalysisTemplate{}
		for _, name := range has {
			templates[name] = BuiltIn(name)
			templates[name].Namespace = mark
		}
		return func(name string) *v1alpha1.AnalysisTemplate { return templates[name] }
	}
	found, err := Resolve([]string{"http", "grpc", "istio"}, Arguments{}, lookup("own", "http"), lookup("cluster", "http", "grpc"))
	require.NoError(t, err)
	assert.Equal(t, []string{"own", "cluster", ""}, []string{found[0].Namespace, found[1].Namespace, found[2].Namespace})

	_, err = Resolve([]string{"htp"}, Arguments{})
	require.ErrorIs(t, err, ErrNotFound)
	assert.ErrorContains(t, err, `"htp"; the built-in ones are grpc, http,`)
}

func TestRefusedRequestsNeverNeedMoreEvidenceThanErrors(t *testing.T) {
	for errors, want := range map[string]v1alpha1.Number{"0.2%": "3%", "0.1": "0.1", "30%": "30%"} {
		bound, err := Resolve([]string{"http"}, Arguments{Given: map[string]string{"errorsAbsolute": errors}})
		require.NoError(t, err)
		assert.Equal(t, want, bound[0].Spec.Metrics[2].Tolerance.Absolute)
	}
	_, err := Resolve([]string{"http"}, Arguments{Given: map[string]string{"clientErrorsAbsolute": "5"}})
	assert.ErrorContains(t, err, "write 5%")
}
