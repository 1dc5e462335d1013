package release

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/release/render"
)

// keyHolder is a cluster with at most one object.
type keyHolder struct {
	client.Client
	secret *unstructured.Unstructured
}

func (c *keyHolder) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if c.secret == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	c.secret.DeepCopyInto(into.(*unstructured.Unstructured))
	return nil
}

func holding(kind, key, value string) []renderedPhase {
	return []renderedPhase{{"stable", render.Objects{{Object: map[string]any{"apiVersion": "v1", "kind": kind, "data": map[string]any{key: value}}}}}}
}

func TestOnlyTheNamespacesKeyLeadsFromASecretToItsDigest(t *testing.T) {
	stamp := func(cluster *keyHolder, live *unstructured.Unstructured, phases []renderedPhase) string {
		p := &plan{draft: &draft{destination: &destination{Client: cluster}, phases: phases}, live: live}
		require.NoError(t, p.chooseKey(t.Context(), nil))
		if p.newKey != nil {
			cluster.secret = p.newKey
		}
		return p.key.Stamp(p.digest)
	}
	cluster, pin, settings := &keyHolder{}, holding("Secret", "PIN", "123456"), holding("ConfigMap", "LEVEL", "debug")
	assert.Equal(t, digest(settings), stamp(cluster, nil, settings))
	assert.Nil(t, cluster.secret, "a release with no Secret needs no right to one")

	first := stamp(cluster, nil, pin)
	assert.NotContains(t, first, digest(pin))
	assert.Equal(t, first, stamp(cluster, nil, pin), "the same manifests would start a rollout")
	assert.NotEqual(t, first, stamp(cluster, nil, holding("Secret", "PIN", "654321")))
	assert.NotEqual(t, first, stamp(&keyHolder{}, nil, pin))

	earlier := &unstructured.Unstructured{Object: map[string]any{}}
	require.NoError(t, annotate(earlier, release.DigestKey, digest(pin)))
	assert.Equal(t, digest(pin), stamp(cluster, earlier, pin), "the upgrade would start a rollout")
	assert.Contains(t, stamp(cluster, earlier, holding("Secret", "PIN", "654321")), "keyed-")
}

func TestAPipelinesDigestCoversASecretsKeysAndNotItsValues(t *testing.T) {
	of := func(kind, key, value string) string { return digest(withoutSecretValues(holding(kind, key, value))) }
	assert.Equal(t, of("Secret", "PIN", "1"), of("Secret", "PIN", "2"))
	assert.NotEqual(t, of("Secret", "PIN", "1"), of("Secret", "PUK", "1"))
	assert.Equal(t, digest(holding("ConfigMap", "LEVEL", "debug")), of("ConfigMap", "LEVEL", "debug"))
}

func TestTwoAppsMayBringANamespacesFirstSecretsAtOnce(t *testing.T) {
	kinds := runtime.NewScheme()
	require.NoError(t, errors.Join(v1alpha1.AddToScheme(kinds), corev1.AddToScheme(kinds), appsv1.AddToScheme(kinds)))
	cluster := fake.NewClientBuilder().WithScheme(kinds).WithRESTMapper(testrestmapper.TestOnlyStaticRESTMapper(kinds)).
		WithIndex(&v1alpha1.Release{}, "spec.deployment", func(o client.Object) []string { return []string{o.(*v1alpha1.Release).Spec.Deployment} }).Build()
	planFor := func(app string) *plan {
		manifests := strings.ReplaceAll(`
{apiVersion: v1, kind: Secret, metadata: {name: APP}, data: {PIN: MTIz}}
---
{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: APP}, spec: {deployment: APP, percentages: [20]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: APP}, spec: {selector: {matchLabels: {app: APP}},
  template: {metadata: {labels: {app: APP}}, spec: {containers: [{name: app, image: APP}]}}}}`, "APP", app)
		file := filepath.Join(t.TempDir(), "app.yaml")
		require.NoError(t, os.WriteFile(file, []byte("---"+manifests), 0o600))
		s, err := (&options{files: []string{file}}).openSource(&render.Images{})
		require.NoError(t, err)
		d := &draft{destination: &destination{Client: client.WithFieldOwner(cluster, release.FieldManager), namespace: "prod"}}
		d.phases, err = s.renderPhases(nil, nil, nil)
		require.NoError(t, err)
		require.NoError(t, d.findCanary(t.Context(), d.stable(), ""))
		p, err := newPlan(t.Context(), d, v1alpha1.ReleaseSpec{})
		require.NoError(t, err)
		return p
	}
	shop, cart := planFor("shop"), planFor("cart")
	require.NoError(t, shop.carryOut(t.Context()))
	require.NoError(t, cart.carryOut(t.Context()))
	again := planFor("cart").release
	assert.Equal(t, release.StampOf(again), release.StampOf(cart.release), "it was made with a key that is not stored")
	assert.Equal(t, again.Spec.Name, cart.release.Spec.Name)
}
