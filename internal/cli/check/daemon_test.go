package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/internal/daemon/lease"
	"github.com/haldane-dev/haldane/rollout/status"
)

func TestEveryShardNeedsALeader(t *testing.T) {
	const namespace = "haldane-system"
	shard := func(name, selector string) *appsv1.Deployment {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Status: appsv1.DeploymentStatus{ReadyReplicas: 1}}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Args: []string{"--shard=" + selector}}}
		return d
	}
	held := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: lease.Name("team=a")},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("first"), RenewTime: new(metav1.NowMicro())},
	}
	var c checker
	c.Client = fake.NewClientBuilder().WithObjects(shard("haldane", "team=a"), shard("haldane-1", "team!=a"), held).Build()
	c.daemon = survey.ReadDaemon(t.Context(), c)

	assert.Equal(t, []finding{
		passed("daemon", "shard team=a: it holds its lease"),
		failed("daemon", "shard team!=a: no replica holds the lease in namespace haldane-system, so no rollouts are running",
			"see `kubectl -n haldane-system describe pods` and `kubectl -n haldane-system logs deployment/haldane-1`"),
	}, c.leaders(t.Context()))
}

func TestALeaderThatCannotRunRolloutsFailsTheCheck(t *testing.T) {
	held := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "haldane-system", Name: lease.Name(""), Annotations: map[string]string{
			status.LeaseShard: "team=a", status.LeaseIdleSince: time.Now().Add(-time.Hour).Format(time.RFC3339), status.LeaseProblem: "cannot list rollouts",
		}},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("first"), RenewTime: new(metav1.NowMicro())},
	}
	var c checker
	c.Client = fake.NewClientBuilder().WithObjects(held).Build()
	c.daemon = survey.ReadDaemon(t.Context(), c)
	found := c.leaders(t.Context())
	assert.Equal(t, levelError, found[0].Level)
	assert.Contains(t, found[0].Message, "(cannot list rollouts); no rollout has run for 60m")
	assert.Len(t, c.shard(&v1alpha1.Canary{}), 1, "no shard selects it")
}
