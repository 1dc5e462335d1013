package server

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// fakeCluster holds what a daemon would have written. Its viewer, ada, has every right.
// The daemon of the apps labelled shard=dead stopped an hour ago, and none runs those labelled shard=none.
type fakeCluster struct {
	t *testing.T
	client.WithWatch
	// sent is the last Command.
	sent atomic.Pointer[v1alpha1.CommandSpec]
}

func newFakeCluster(t *testing.T) *fakeCluster {
	scheme, mapper, err := status.Kinds()
	require.NoError(t, err)
	lease := func(name, shard string, renewed time.Duration) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "haldane-system", Name: name, Annotations: map[string]string{status.LeaseShard: shard}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("first"), RenewTime: new(metav1.NewMicroTime(time.Now().Add(renewed)))},
		}
	}
	c := &fakeCluster{t: t}
	c.WithWatch = fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithTypeConverters(managedfields.NewDeducedTypeConverter()).
		WithObjects(lease("live", "!shard", time.Hour), lease("dead", "shard=dead", -time.Hour)).
		WithIndex(&v1alpha1.Release{}, "spec.deployment", func(client.Object) []string { return nil }).
		WithIndex(&v1alpha1.Rollout{}, "spec.deployment", func(r client.Object) []string { return []string{r.(*v1alpha1.Rollout).Spec.Deployment} }).
		WithIndex(&v1alpha1.Command{}, "metadata.name", func(c client.Object) []string { return []string{c.GetName()} }).
		WithInterceptorFuncs(interceptor.Funcs{Create: c.create}).Build()
	return c
}

func (c *fakeCluster) create(ctx context.Context, store client.WithWatch, object client.Object, _ ...client.CreateOption) error {
	switch o := object.(type) {
	case *authenticationv1.SelfSubjectReview:
		o.Status.UserInfo.Username = "ada"
		return nil
	case *authorizationv1.SelfSubjectAccessReview:
		o.Status.Allowed = true
		return nil
	case *v1alpha1.Command:
		c.sent.Store(o.Spec.DeepCopy())
		o.Status = v1alpha1.CommandStatus{Outcome: "Applied", Message: "it is done"}
	}
	return store.Create(ctx, object)
}

func (c *fakeCluster) add(object client.Object, text string) {
	ago := func(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
	text = strings.NewReplacer("EARLIER", ago(10*time.Minute), "LATER", ago(5*time.Minute), "TOMORROW", ago(-24*time.Hour)).Replace(text)
	require.NoError(c.t, yaml.Unmarshal([]byte(text), object), text)
	require.NoError(c.t, c.Create(c.t.Context(), object))
}

// fakeApp is the parts of an app, in YAML's flow style.
type fakeApp struct {
	name, labels, spec, status string
	// rollouts have the oldest first.
	rollouts []fakeRollout
}

type fakeRollout struct{ revision, spec, status string }

func (c *fakeCluster) addApp(app fakeApp) {
	namespace, name, _ := strings.Cut(app.name, "/")
	c.add(&appsv1.Deployment{}, fmt.Sprintf(`{metadata: {namespace: %s, name: %s}, spec: {replicas: 2, selector: {matchLabels: {app: shop}}}}`, namespace, name))
	deployment, err := status.FindDeployment(c.t.Context(), c, namespace, name)
	require.NoError(c.t, err)
	c.add(&v1alpha1.Canary{}, fmt.Sprintf(`{metadata: {namespace: %s, name: %s, labels: {%s}}, spec: {deployment: %[2]s, percentages: [25], %[4]s},
		status: {observedTemplate: %q, rollout: %[2]s-%[6]d, %s}}`,
		namespace, name, app.labels, app.spec, workload.TemplateOf(deployment.Object).Hash(), len(app.rollouts), app.status))
	for i, r := range app.rollouts {
		c.add(&v1alpha1.Rollout{}, fmt.Sprintf(`{metadata: {namespace: %s, name: %s-%d}, status: {startedAt: EARLIER, %s},
			spec: {deployment: %[2]s, attempt: %[3]d, revision: %[5]s, essence: %[5]s, images: ["shop:%[5]s"], %s}}`, namespace, name, i+1, r.status, r.revision, r.spec))
	}
}
