package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// secretValue is base64, so that it fits a ConfigMap and a Secret alike.
const secretValue = "c2VjcmV0"

func configNamed(t *testing.T, kind, name string) *unstructured.Unstructured {
	return parse(t, "{apiVersion: v1, kind: %s, metadata: {name: %s}, data: {key: %s}}", kind, name, secretValue)
}

// warningOf checks that the write is let through, as every one must be.
func warningOf(c *cluster, request admissionv1.AdmissionRequest) string {
	response := c.ask("/watch-config", request)
	assert.True(c.t, response.Allowed)
	warning := strings.Join(response.Warnings, "\n")
	assert.NotContains(c.t, warning, secretValue)
	return warning
}

func copyOf(c *cluster, config *unstructured.Unstructured) *unstructured.Unstructured {
	kept := &unstructured.Unstructured{}
	kept.SetGroupVersionKind(config.GroupVersionKind())
	require.NoError(c.t, c.Get(c.t.Context(), client.ObjectKey{Namespace: namespace, Name: podconfig.AsideName(config.GetName())}, kept))
	return kept
}

func olderCopy(t *testing.T) *unstructured.Unstructured {
	return with(t, configNamed(t, "ConfigMap", podconfig.AsideName("config-v1")), "data key", "older")
}

func TestPrunedConfigThatMainNeedsIsSetAside(t *testing.T) {
	for _, test := range []struct{ kind, name, applied, warning string }{
		{"ConfigMap", "config-v1", "v2", "until the new version is promoted"},
		{"Secret", "secret-v1", "v2", "until the new version is promoted"},
		{"ConfigMap", "config-v1", "v1", "only if you apply a pod template that does not need the original"},
	} {
		c, config := newCluster(t, shop(t, test.applied)), configNamed(t, test.kind, test.name)
		assert.Contains(t, warningOf(c, change(t, config, nil)), test.warning)
		assert.Equal(t, []string{"create " + test.kind}, c.written)
		kept := copyOf(c, config)
		assert.Equal(t, config.Object["data"], kept.Object["data"])
		assert.Equal(t, podconfig.Aside, kept.GetLabels()[podconfig.KeptLabel])
		assert.Equal(t, []metav1.OwnerReference{ownedByShop()}, kept.GetOwnerReferences())
	}
}

func TestEveryDeploymentThatNeedsTheConfigOwnsItsCopy(t *testing.T) {
	cart := with(t, with(t, shop(t, "v1"), "metadata name", "cart"), "metadata uid", "cart-uid")
	c, config := newCluster(t, shop(t, "v2"), with(t, cart, approvalField, approvalOf(cart))), configNamed(t, "ConfigMap", "config-v1")
	assert.Contains(t, warningOf(c, change(t, config, nil)), "until the new version is promoted")
	assert.Len(t, copyOf(c, config).GetOwnerReferences(), 2)
}

func TestAnOlderCopyIsReplaced(t *testing.T) {
	c, config := newCluster(t, shop(t, "v2"), olderCopy(t)), configNamed(t, "ConfigMap", "config-v1")
	assert.Contains(t, warningOf(c, change(t, config, nil)), "keeps a copy")
	assert.Equal(t, config.Object["data"], copyOf(c, config).Object["data"])
}

func TestTheUserIsToldWhenConfigCouldNotBeKept(t *testing.T) {
	c := newCluster(t, shop(t, "v2"), olderCopy(t))
	for _, c.failing = range []string{"create ConfigMap", "delete ConfigMap"} {
		assert.Contains(t, warningOf(c, change(t, configNamed(t, "ConfigMap", "config-v1"), nil)), "could not keep a copy", c.failing)
	}
}

func TestConfigThatIsLeftAlone(t *testing.T) {
	main, config := shop(t, "v2"), configNamed(t, "ConfigMap", "config-v1")
	restored := with(t, config, "metadata labels "+podconfig.KeptLabel, podconfig.Restored)
	for _, test := range []struct {
		name               string
		deployment, config *unstructured.Unstructured
		failing            string
	}{
		{"only the held version uses it", main, configNamed(t, "ConfigMap", "config-v2"), ""},
		{"a Secret of a ConfigMap's name", main, configNamed(t, "Secret", "config-v1"), ""},
		{"the Deployment is not managed", with(t, main, labelField, nil), config, ""},
		{"the Deployment is in another namespace", with(t, main, "metadata namespace", "staging"), config, ""},
		{"the approval is another object's", with(t, main, "metadata uid", "recreated"), config, ""},
		{"it was retained, and is deleted again", main, restored, ""},
		{"a token, whose deletion revokes it", main, with(t, configNamed(t, "Secret", "secret-v1"), "type", string(corev1.SecretTypeServiceAccountToken)), ""},
		{"the Deployments cannot be listed", main, config, "list Deployment"},
	} {
		c := newCluster(t, test.deployment)
		c.failing = test.failing
		assert.Empty(t, warningOf(c, change(t, test.config, nil)), test.name)
		assert.Empty(t, c.written, test.name)
	}
}

func TestADryRunWarnsAlikeAndWritesNothing(t *testing.T) {
	main, config := shop(t, "v2"), configNamed(t, "ConfigMap", "config-v1")
	for _, objects := range [][]client.Object{{main}, {main, olderCopy(t)}} {
		for _, request := range []admissionv1.AdmissionRequest{change(t, config, nil)} {
			want := warningOf(newCluster(t, objects...), request)
			request.DryRun = new(true)
			c := newCluster(t, objects...)
			assert.Equal(t, want, warningOf(c, request))
			assert.Empty(t, c.written)
		}
	}
}

func TestACopyHasNothingByWhichAToolClaimsIt(t *testing.T) {
	c, secret := newCluster(t, shop(t, "v2")), configNamed(t, "Secret", "secret-v1")
	secret.SetLabels(map[string]string{"app.kubernetes.io/instance": "shop", "kustomize.toolkit.fluxcd.io/name": "shop"})
	secret.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": "shop", corev1.LastAppliedConfigAnnotation: secretValue})
	warningOf(c, change(t, secret, nil))
	kept := copyOf(c, secret)
	assert.Equal(t, map[string]string{podconfig.KeptLabel: podconfig.Aside}, kept.GetLabels())
	assert.Equal(t, map[string]string{"haldane.dev/deployment": "shop"}, kept.GetAnnotations())
}

func TestAnEditOfASecretIsNotCopied(t *testing.T) {
	c, secret := newCluster(t, shop(t, "v2")), configNamed(t, "Secret", "secret-v1")
	assert.Empty(t, warningOf(c, change(t, secret, secret)))
	assert.Empty(t, c.written)
}

func TestAPrunedServiceAccountIsKeptWithItsPullSecretAndNoRights(t *testing.T) {
	account := parse(t, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, annotations: {eks.amazonaws.com/role-arn: admin}},
  automountServiceAccountToken: false, secrets: [{name: token}], imagePullSecrets: [{name: registry}]}`)
	registry := with(t, configNamed(t, "Secret", "registry"), "type", string(corev1.SecretTypeDockerConfigJson))
	main := with(t, shop(t, "v1"), "spec template spec serviceAccountName", "shop")
	main = with(t, with(t, main, approvalField, approvalOf(main)), "spec template spec serviceAccountName", "renamed")
	for _, order := range [][]*unstructured.Unstructured{{account, registry}, {registry, account}} {
		c := newCluster(t, main, account, registry)
		for _, pruned := range order {
			assert.Contains(t, warningOf(c, change(t, pruned, nil)), podconfig.AsideName(pruned.GetName()))
			require.NoError(t, c.Delete(t.Context(), pruned))
		}
		kept := copyOf(c, account)
		assert.Equal(t, map[string]string{"haldane.dev/deployment": "shop"}, kept.GetAnnotations())
		assert.Equal(t, []any{false, nil}, []any{kept.Object["automountServiceAccountToken"], kept.Object["secrets"]})
		assert.Contains(t, podconfig.PullSecretsOf(kept.Object), podconfig.Ref{Kind: podconfig.Secret, Name: copyOf(c, registry).GetName()})
	}
}
