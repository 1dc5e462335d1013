package routers_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// admission does to a route what the API server would, short of running CEL rules.
func admission(t *testing.T, kind string) func(require.TestingT, *route) {
	resource := routerNamed(kind).Resource()
	file := "../../../../shared/data/crds/" + resource.Resource + ".yaml"
	switch kind {
	case "Ingress", "nginx", "alb":
		return func(t require.TestingT, r *route) {
			r = &route{Object: edit.Copy(r.Object, surroundings)}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(r.Object, &networkingv1.Ingress{}, true))
		}
	case "HTTPRoute", "GRPCRoute":
		module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
		require.NoError(t, err)
		file = filepath.Join(strings.TrimSpace(string(module)), "config/crd/standard", resource.Group+"_"+resource.Resource+".yaml")
	}
	data, err := os.ReadFile(file)
	if os.IsNotExist(err) {
		t.Skipf("the schema of %s is not here", kind)
	}
	require.NoError(t, err)
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema openapi.Schema }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(data, &crd))
	version := crd.Spec.Versions[0]
	require.Equal(t, resource.Version, version.Name)
	schema := version.Schema.OpenAPIV3Schema.Properties["spec"]
	validator := validate.NewSchemaValidator(&schema, nil, "spec", strfmt.Default)
	return func(t require.TestingT, r *route) {
		require.NoError(t, fillDefaults(&schema, spec(r)), text(r))
		require.Empty(t, validator.Validate(spec(r)).Errors, text(r))
		*r = *parse(t, kind, text(r))
	}
}

// fillDefaults also refuses a field that the API server would drop.
func fillDefaults(schema *openapi.Schema, value any) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := fillDefaults(schema.Items.Schema, item); err != nil {
				return err
			}
		}
	case object:
		for name, property := range schema.Properties {
			if value[name] == nil && property.Default != nil {
				value[name] = runtime.DeepCopyJSONValue(property.Default)
			}
		}
		for name, child := range value {
			property, known := schema.Properties[name]
			if !known && schema.AdditionalProperties == nil {
				return fmt.Errorf("unknown field %s", name)
			} else if !known {
				property = *schema.AdditionalProperties.Schema
			}
			if err := fillDefaults(&property, child); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestWhatIsWrittenIsValidAndStableUnderDefaulting(t *testing.T) {
	for _, k := range kits() {
		t.Run(k.kind, func(t *testing.T) {
			admit := admission(t, k.kind)
			draw := rapid.Custom(func(t *rapid.T) func(*testing.T) {
				r, step := k.draw(t), k.drawStep(t)
				return func(t *testing.T) {
					holdsOnceAdmitted(t, admit, r, splitOf("shop", k.features, step), splitOf("shop", k.features, preview()))
				}
			})
			for seed := range 8 {
				draw.Example(seed)(t)
			}
		})
	}
}

func TestTraefiksFeaturesAreValid(t *testing.T) {
	features := traffic.Split{Mirror: 10_00, StickyCookie: "group"}
	holdsOnceAdmitted(t, admission(t, "TraefikService"), parse(t, "TraefikService", "spec: {weighted: {services: [{name: shop, port: http, weight: 2, scheme: h2c}]}}"),
		splitOf("shop", features, preview()), splitOf("shop", features, rollout.Split{Pinned: true, Canary: true, Percent: 50}))
}

func holdsOnceAdmitted(t *testing.T, admit func(require.TestingT, *route), r *route, splits ...traffic.Split) {
	admit(t, r)
	found := text(r)
	for _, split := range splits {
		apply(t, r, split)
		admit(t, r)
		requireHolds(t, r, split)
	}
	apply(t, r, zero("shop"))
	admit(t, r)
	require.Equal(t, found, text(r))
}
