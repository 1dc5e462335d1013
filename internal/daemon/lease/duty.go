package lease

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Duty is what a Lease's holder has to do. It is written on the Lease with each renewal, so that
// the command line and the console can tell whether a status is being kept up to date.
type Duty struct {
	Shard, WatchNamespace string
	// State says whether this replica runs the rollouts now and, if it does not, why, once that is known.
	State func() (working bool, problem error)
}

// annotate keeps what an earlier holder said of an outage, until some holder is working.
func (d Duty) annotate(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	set := func(key, value string) { metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value) }
	set(status.LeaseShard, d.Shard)
	set(status.LeaseNamespace, d.WatchNamespace)
	delete(lease.Annotations, status.LeaseUnused)
	working, problem := d.State()
	if working {
		delete(lease.Annotations, status.LeaseIdleSince)
		delete(lease.Annotations, status.LeaseProblem)
		return lease
	}
	if lease.Annotations[status.LeaseIdleSince] == "" {
		set(status.LeaseIdleSince, time.Now().UTC().Format(time.RFC3339))
	}
	if problem != nil {
		set(status.LeaseProblem, rollout.Clip(problem.Error()))
	}
	return lease
}

// annotating is the election's client. It adds the duty to the writes that the election makes anyway.
type annotating struct {
	coordination.LeaseInterface
	duty Duty
}

func (a annotating) Leases(string) coordination.LeaseInterface { return a }

func (a annotating) Create(ctx context.Context, lease *coordinationv1.Lease, o metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return a.LeaseInterface.Create(ctx, a.duty.annotate(lease), o)
}

func (a annotating) Update(ctx context.Context, lease *coordinationv1.Lease, o metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return a.LeaseInterface.Update(ctx, a.duty.annotate(lease), o)
}

// MarkUnused is for a daemon that runs with no election. A Lease from before would otherwise say that the daemon is down.
func MarkUnused(ctx context.Context, cluster client.Client, namespace, name string) error {
	lease, err := status.Find[coordinationv1.Lease](ctx, cluster, namespace, name)
	if lease == nil || lease.Annotations[status.LeaseUnused] != "" {
		return err
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, status.LeaseUnused, "true")
	return cluster.Update(ctx, lease)
}
