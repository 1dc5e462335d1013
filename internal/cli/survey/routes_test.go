package survey

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAnIngressGoesByItsClassesController(t *testing.T) {
	var known Surroundings
	require.NoError(t, yaml.Unmarshal([]byte(`[
  {metadata: {name: nginx}, spec: {controller: nginx.org/ingress-controller}},
  {metadata: {name: inside}, spec: {controller: k8s.io/internal-ingress-nginx}},
  {metadata: {name: aws, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: ingress.k8s.aws/alb}}]`), &known.classes))
	for _, c := range []struct {
		around        Surroundings
		fields, field string
	}{
		{known, "spec: {ingressClassName: nginx}", ""},
		{known, "spec: {ingressClassName: inside}", "nginx"},
		{known, "spec: {}", "alb"},
		{Surroundings{}, "metadata: {annotations: {kubernetes.io/ingress.class: nginx}}", "nginx"},
		{Surroundings{}, "spec: {}", ""},
	} {
		var ingress unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte("{kind: Ingress, "+c.fields+"}"), &ingress))
		field, _ := c.around.RouterOf(&ingress)
		assert.Equal(t, c.field, field, c.fields)
	}
}
