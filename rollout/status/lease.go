package status

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// The annotations that the daemon writes on its Lease, along with each renewal.
const (
	// LeaseShard is its --shard, and LeaseNamespace its --watch-namespace.
	LeaseShard     = "haldane.dev/shard"
	LeaseNamespace = "haldane.dev/watch-namespace"
	// LeaseIdleSince is set while the holder runs no rollouts, and LeaseProblem says why, once that is known.
	LeaseIdleSince = "haldane.dev/idle-since"
	LeaseProblem   = "haldane.dev/problem"
	// LeaseUnused marks a Lease that is left over, since the daemon now runs with no election.
	LeaseUnused = "haldane.dev/unused"
)

const (
	// DaemonName is that of the daemon's webhook configurations, and of its Lease where there are no shards.
	DaemonName = "haldane"
	// handover is how long a healthy daemon may take to pass its Lease on, or to start work.
	handover = 20 * time.Second
	// pickUp is how long another replica may take to notice a Lease that was released.
	pickUp = 7 * time.Second
)

// Stale says that no daemon is working on an app, so that its status may be out of date.
type Stale struct {
	// Since is zero where it is not known.
	Since   time.Time `json:"since,omitzero"`
	Message string    `json:"message"`
}

// Daemons is one look at the Leases of Haldane's daemons. The zero Daemons know nothing.
type Daemons struct {
	Namespace string
	Leases    []coordinationv1.Lease
	// At is the time of the look by the API server's clock, and Skew how far that is ahead of this machine's.
	At   time.Time
	Skew time.Duration
	// Err says why the Leases could not be read.
	Err error
}

// StaleFor is nil if a daemon runs the Canary, or if the Leases cannot tell. known is false in the second case.
func (d Daemons) StaleFor(canary *v1alpha1.Canary) (stale *Stale, known bool) {
	ours := false
	for i := range d.Leases {
		lease := &d.Leases[i]
		runs, isOurs := runsCanary(lease, canary)
		if ours = ours || isOurs; !runs {
			continue
		}
		if lease.Annotations[LeaseUnused] != "" {
			return nil, false
		}
		// An earlier layout of shards leaves its Leases behind, so the latest to have worked counts.
		switch own := StaleLease(lease, d.At); {
		case own == nil:
			return nil, true
		case stale == nil || own.Since.After(stale.Since):
			stale = own
		}
	}
	if ours && stale == nil {
		stale = &Stale{Message: "no Haldane daemon runs this Canary, because no daemon's --shard and --watch-namespace select it"}
	}
	return stale, ours
}

// runsCanary takes the Lease of a daemon that wrote no annotations to run every Canary.
func runsCanary(lease *coordinationv1.Lease, canary *v1alpha1.Canary) (runs, ours bool) {
	shard, annotated := lease.Annotations[LeaseShard]
	if !annotated {
		ours = leaseName.MatchString(lease.Name)
		return ours, ours
	}
	selector, err := labels.Parse(shard)
	inNamespace := cmp.Or(lease.Annotations[LeaseNamespace], canary.Namespace) == canary.Namespace
	return err == nil && inNamespace && selector.Matches(labels.Set(canary.Labels)), true
}

var leaseName = regexp.MustCompile(`^` + DaemonName + `(-[0-9a-f]{10})?$`)

// StaleLease is nil while the Lease's holder runs rollouts. now is by the API server's clock.
func StaleLease(lease *coordinationv1.Lease, now time.Time) *Stale {
	written, renewed := lastWrite(lease), time.Time{}
	if lease.Spec.RenewTime != nil {
		renewed = lease.Spec.RenewTime.Time
	}
	since, problem := written, lease.Annotations[LeaseProblem]
	idleSince, err := time.Parse(time.RFC3339, lease.Annotations[LeaseIdleSince])
	if err == nil {
		// The daemon wrote that by its own clock, which may be off.
		since = idleSince.Add(written.Sub(renewed).Round(10 * time.Second))
	}
	silence, released := now.Sub(written), ptr.Deref(lease.Spec.HolderIdentity, "") == ""
	switch {
	case silence > handover, released && problem == "" && silence > pickUp:
		return &Stale{since, "the Haldane daemon is not running"}
	case now.Sub(since) <= handover:
		return nil
	case problem != "":
		return &Stale{since, fmt.Sprintf("the Haldane daemon is up, but cannot run rollouts (%s)", problem)}
	}
	return &Stale{since, "the Haldane daemon is up, but has not finished reading the cluster"}
}

// lastWrite is when the Lease was last renewed. The API server dates each write, so the daemon's clock does not matter.
func lastWrite(lease *coordinationv1.Lease) (at time.Time) {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(at) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), "f:renewTime") {
			at = entry.Time.Time
		}
	}
	if at.IsZero() && lease.Spec.RenewTime != nil {
		return lease.Spec.RenewTime.Time
	}
	return at
}
