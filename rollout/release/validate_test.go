package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestValidate(t *testing.T) {
	const main = "deployment: {spec: {template: {spec: {}}}}"
	labelled := func(key string) string {
		return "deployment: {metadata: {labels: {" + key + ": x}}, spec: {template: {spec: {}}}}"
	}
	with := func(resource, version, name string) string {
		return main + ", objects: [{resource: " + resource + ", manifest: {apiVersion: " + version + ", kind: K, metadata: {name: " + name + "}}}]"
	}
	for render, complaint := range map[string]string{
		labelled("example.com/team"):     "",
		labelled("haldane.dev/managed"):  "must not have Haldane's",
		labelled("haldane.dev~1managed"): "key is not valid",
		"deployment: {spec: {template: {metadata: {annotations: {haldane.dev/release: none}}}}}": "is waiting for its first release",
		"phases: [stable]": "includes the Deployment",
		main + ", config: [{kind: Secret, name: a, copy: b}]": "an original and its copy",
		with("services", "v1", "shop"):                        "",
		with("secrets", "v1", "a"):                            "belongs under config",
		with("deployments", "apps/v1", "shop"):                "belongs under deployment",
		with("deployments/scale", "apps/v1", "shop"):          "needs an apiVersion",
		with("roles", "rbac.authorization.k8s.io/v1", "a"):    "must not be a role",
	} {
		var r v1alpha1.Release
		require.NoError(t, yaml.Unmarshal([]byte("metadata: {name: shop-release-1}\nspec: {deployment: shop, sequence: 1, renders: [{"+render+"}]}"), &r))
		if errs := Validate(&r); complaint == "" {
			assert.Empty(t, errs, render)
		} else {
			assert.ErrorContains(t, errs.ToAggregate(), complaint, render)
		}
	}
}
