package cli

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func leaseRenewedAt(at int) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "haldane-system", Name: "haldane"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("first"), RenewTime: new(metav1.NewMicroTime(second(at).Time))},
	}
}

func TestADeadDaemonIsToldOf(t *testing.T) { synctest.Test(t, deadDaemon) }

func deadDaemon(t *testing.T) {
	th := staging(t, judging().then(300)).add(leaseRenewedAt(30))
	golden(t, "stale", th.run("status shop --context night"), th.run("get"), th.run("get -o yaml"), th.run("wait shop --timeout 1s"))
	explained := th.run("explain shop")
	assert.Contains(t, explained.stderr, "daemon is not running")
	assert.NotContains(t, explained.stdout, "Remaining")
	assert.NotContains(t, staging(t, judging().then(300)).add(leaseRenewedAt(299)).run("status shop").stdout, "daemon")
}

func TestAViewerWhoMayNotReadTheLeaseIsToldWhatCanBeTold(t *testing.T) {
	statusAt := func(at int) string {
		th := staging(t, judging().then(at))
		th.meddle.List = func(ctx context.Context, store client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, leases := list.(*coordinationv1.LeaseList); leases {
				return apierrors.NewForbidden(coordinationv1.Resource("leases"), "", nil)
			}
			return store.List(ctx, list, options...)
		}
		th.meddle.Get = func(ctx context.Context, store client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			if _, lease := object.(*coordinationv1.Lease); lease {
				return apierrors.NewForbidden(coordinationv1.Resource("leases"), key.Name, nil)
			}
			return store.Get(ctx, key, object, options...)
		}
		return th.run("status shop").stdout
	}
	assert.Contains(t, statusAt(30), "not checked, because you may not read its Lease in namespace haldane-system")
	assert.Contains(t, statusAt(900), "may be down, because a deadline has passed")
	assert.Contains(t, statusAt(900), "haldane abort shop", "a suspicion takes no command away")
}

func TestAStableAppWhoseReleaseWasRolledBackSaysSo(t *testing.T) {
	th := staging(t, rolledBack().then(200, apply("v1"), settle, func(s *scene) {
		s.canary.Status.Warning = &v1alpha1.Cause{Reason: string(rollout.ReasonRolledBack), Message: "the last release was rolled back"}
	}))
	assert.Regexp(t, `^Warning: +the last release was rolled back\n`, th.run("status shop").stdout)
	assert.Regexp(t, `Stable .* last release rolled back\n`, th.run("get").stdout)
}

func TestASuggestedCommandReachesTheSameCluster(t *testing.T) {
	root := newRoot("", realCluster())
	cmd, flags, err := root.Find(strings.Fields("status -n prod --token secret --context"))
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(append(flags, "ada's lab")))
	const context = ` --context 'ada'\''s lab'`
	for command, want := range map[string]string{
		"haldane abort shop":                   "haldane abort shop -n prod" + context,
		"kubectl -n other get pods":            "kubectl -n other get pods" + context,
		"kubectl exec shop -- sh":              "kubectl exec shop -n prod" + context + " -- sh",
		"haldane plan -f - | kubectl get pods": "haldane plan -f - | kubectl get pods -n prod" + context,
		"apply a fixed version":                "apply a fixed version",
	} {
		assert.Equal(t, want, Runnable(cmd, command))
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl haldane"}
	assert.Equal(t, "kubectl haldane undo --help", Runnable(cmd, "haldane undo --help"))
}

func TestAdviceSaysWhichRightTheUserLacks(t *testing.T) {
	th := staging(t, rolledBack())
	th.meddle.Create = func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
		review := object.(*authorizationv1.SelfSubjectAccessReview)
		review.Status.Allowed = review.Spec.ResourceAttributes.Verb == "retry"
		return nil
	}
	text := th.run("status shop").stdout
	assert.Contains(t, text, "(you lack the RBAC verb undo)")
	assert.NotContains(t, text, "verb retry")
}
