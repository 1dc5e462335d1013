package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// MainRole names main's own Service.
const MainRole rollout.Role = "main"

// SharedRole names the Service over both the canary and the control, for a router that has one canary backend.
const SharedRole rollout.Role = "groups"

// Roles are those of the groups.
func Roles() []rollout.Role { return []rollout.Role{rollout.Canary, rollout.Control} }

// ServedRoles are those that may get a Service each.
func ServedRoles() []rollout.Role { return append(Roles(), MainRole, SharedRole) }

// Host is what runs an app's steps.
type Host interface {
	Log() *zap.Logger
	// Announce tells the app's owner.
	Announce(*App, ...rollout.Notice)
	// WakeAfter has another step taken, at the latest after so long.
	WakeAfter(time.Duration)
	// Go runs work beside the steps, until it is stopped or the controller is.
	Go(work func(context.Context)) (stop func())
}

// App is one Deployment with all that belongs to it, as it stands for the length of one step.
type App struct {
	types.NamespacedName
	Host    Host
	Cluster *Cluster
	Client  *Client
	// Now is cut to the second, as the times in a Rollout are.
	Now time.Time

	// Canary is the oldest of those that name the Deployment, or nil, and Rivals are the rest.
	Canary *v1alpha1.Canary
	Rivals []*Canary
	// Observed says that the app has a Canary which only observes, and that Canary is nil so that enforcement ends.
	Observed bool
	// Foreign says that the Canary is another shard's.
	Foreign bool
	// Written is the Canary without what it inherits.
	Written fleet.Written
	// Incoming are the writes that the Canary has been marked for, and that this step does not see yet.
	Incoming []v1alpha1.IncomingWrite
	// Settings are the defaults where there is no Canary. Invalid is set where it is wrong in itself.
	Settings policy.Settings
	Invalid  rollout.Cause
	// Service is nil for a worker.
	Service *Service

	// Main is nil where the Deployment does not exist.
	Main *Deployment
	// ReplicaSets are main's. They and the Rollouts are oldest first. An earlier Rollout may lack its phases.
	ReplicaSets []*ReplicaSet
	Rollouts    []*v1alpha1.Rollout
	Approval    hold.Approval
	Adopted     bool
	// Approved is the approved template, and is empty where it cannot be read.
	Approved workload.Template
	// Release is the one being rolled out, or nil.
	Release *v1alpha1.Release
	// Content is that of the ConfigMaps which go with the Deployment's own template, and Copies what the approved version
	// must read in place of the user's objects. Both are set by the chore for config.
	Content podconfig.Snapshot
	Copies  podconfig.Names
	// Pins are what the saved state asks of the user's Services, and Routed names those that are split. Both are set by the chore for bridges.
	Pins   rollout.Pins
	Routed []string

	memo           *Memo
	reading        *Reading
	cachedRollouts []*Rollout
	// nearby is nil until Nearby is called.
	nearby []*Service
}

// Gather reads an app from the caches, all but its Deployment.
func (c *Cluster) Gather(name types.NamespacedName, host Host, writer *Client, memo *Memo) *App {
	key := OfDeployment(name.Namespace, name.Name)
	a := &App{NamespacedName: name, Host: host, Cluster: c, Client: writer, Now: time.Now().Truncate(time.Second), memo: memo}
	a.setRollouts(slices.SortedFunc(slices.Values(c.Rollouts.ByKey(key)), func(x, y *Rollout) int { return cmp.Compare(x.Spec.Attempt, y.Spec.Attempt) }))
	return a.NamedBy(ByAge(c.Canaries.ByKey(key))...)
}

// NamedBy returns the app as it is with these Canaries, oldest first.
func (a App) NamedBy(canaries ...*Canary) *App {
	if len(canaries) > 0 {
		a.Canary, a.Settings, a.Invalid, a.Rivals = canaries[0].Whole, canaries[0].Settings, canaries[0].Invalid, canaries[1:]
		a.Written, a.Foreign, a.reading = canaries[0].Written, canaries[0].Foreign, canaries[0].Reading
	} else {
		a.Canary, a.Invalid, a.Rivals, a.Written, a.reading = nil, rollout.Cause{}, nil, fleet.Written{}, nil
		a.Settings, _ = policy.ReadCanary(&v1alpha1.Canary{}) // withdrawing the groups needs only the defaults
	}
	a.Service = a.findService()
	return &a
}

func (a *App) findService() *Service {
	if a.Canary == nil {
		return nil
	}
	found := a.Cluster.Services.Get(a.Namespace, a.Settings.Service)
	if found != nil && len(found.Selector) == 0 && a.Canary.Spec.Service == "" {
		return nil
	}
	return found
}

// Untouched reports whether the app has nothing to do with Haldane.
func (a *App) Untouched() bool { return a.Canary == nil && len(a.Rollouts) == 0 && !a.marked() }

// Entangled reports whether enforcement has left anything on the app's own objects, or unfinished.
func (a *App) Entangled() bool {
	last := a.Latest()
	unfinished := last != nil && (rollout.Stage(last.Status.Stage).Active() || last.Status.Traffic != nil)
	pushed := a.Main != nil && slices.ContainsFunc(a.Cluster.Releases.ByKey(string(a.Main.UID)), func(r *v1alpha1.Release) bool { return !r.Status.State.Ended() })
	return unfinished || pushed || a.marked()
}

func (a *App) marked() bool {
	main := a.Cluster.Deployments.Get(a.Namespace, a.Name)
	annotated := main != nil && main.Details != nil && main.Label != hold.Group
	return annotated || a.leftConfig() || len(a.Cluster.Services.ByKey(OfGuarded(a.Namespace, a.Name))) > 0
}

// Fetched is a Deployment that is not managed, as it was last fetched.
type Fetched struct{ main *Deployment }

func (f *Fetched) isUpTo(cached *Deployment) bool {
	if f.main == nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(f.main.ResourceVersion, cached.ResourceVersion)
	return err == nil && order >= 0
}

// ReadMain adds the Deployment, if it exists. One that is not managed is fetched when it has changed, since its cache has only the name.
func (a *App) ReadMain(ctx context.Context, last *Fetched) error {
	main := a.Cluster.Deployments.Get(a.Namespace, a.Name)
	if main == nil || main.DeletionTimestamp != nil {
		return nil
	}
	switch {
	case main.Details != nil:
		last.main = nil
	case last.isUpTo(main):
		main = last.main
	default:
		fetched, err := a.Client.Fetch(ctx, a.Cluster.Deployments.GVK, a.Name)
		if err != nil {
			return err
		}
		var full wireDeployment
		text, _ := fetched.MarshalJSON() // it was decoded from JSON
		if err := watch.Decode(text, &full); err != nil {
			return err
		}
		main = a.Cluster.detailedDeployment(&full)
		main.Traits = fleet.TraitsOf(&full, trimPipelineGroup(&full) != nil)
		last.main = main
	}
	a.Main = main
	a.Approval, a.Adopted = a.Held().Approval()
	a.ReplicaSets = ByAge(a.Cluster.ReplicaSets.ByKey(string(main.UID)))
	if a.Approved = main.Template; main.Template.Hash() != a.Approval.Hash {
		a.Approved = Recall(a, "approved", [2]string{a.Approval.Template, a.Approval.Hash}, a.Approval.Inline)
	}
	a.setRollouts(slices.DeleteFunc(a.cachedRollouts, func(r *Rollout) bool {
		return len(r.OwnerReferences) > 0 && r.OwnerReferences[0].UID != main.UID
	}))
	return a.needServices()
}

// Key is what the app's objects are filed under.
func (a *App) Key() string { return OfDeployment(a.Namespace, a.Name) }

// Held is the Deployment as the hold sees it.
func (a *App) Held() hold.Deployment {
	d := hold.Deployment{
		Name: a.Name, UID: a.Main.UID, Label: a.Main.Label, Annotations: a.Main.Annotations,
		Template: a.Main.Template, Paused: a.Main.Spec.Paused, Replicas: a.Main.Replicas(), Content: a.Content,
	}
	if a.Adopted {
		d.InForce = &a.Approval
	}
	d.ReplicaSets = make([]hold.ReplicaSet, 0, len(a.ReplicaSets))
	for _, r := range a.ReplicaSets {
		d.ReplicaSets = append(d.ReplicaSets, hold.ReplicaSet{
			Name: r.Name, Hash: r.Hash, Created: r.CreationTimestamp.Time, Idle: r.Idle, Replicas: r.Replicas, Available: r.Available,
			PodHash: r.PodHash, Revision: r.Revision, Retired: r.Retired, Deleting: r.DeletionTimestamp != nil, OfGroup: r.Origin.UID != "",
		})
	}
	return d
}

// Management says whether a Canary manages the Deployment.
func (a *App) Management() rollout.Management {
	switch {
	case !a.Adopted:
		return rollout.Unmanaged
	case a.Canary == nil:
		return rollout.Removed
	}
	return rollout.Managed
}

// Latest returns the Rollout of the last attempt, or nil.
func (a *App) Latest() *v1alpha1.Rollout {
	if len(a.Rollouts) == 0 {
		return nil
	}
	return a.Rollouts[len(a.Rollouts)-1]
}

// Wanted is the template that is to become main's.
func (a *App) Wanted() workload.Template {
	if a.Release == nil {
		return a.Main.Template
	}
	return release.Template(release.RenderFor(a.Release.Spec, rollout.StablePhase))
}

// Render is the Release's for the phase that the saved state is in.
func (a *App) Render() v1alpha1.Render {
	return release.RenderFor(a.Release.Spec, a.Latest().Status.Phase)
}

// Routing is what the Canary asks for, and is zero where it has no router or is invalid.
func (a *App) Routing() policy.Routing {
	if a.Canary == nil || a.Invalid.Reason != "" {
		return policy.Routing{}
	}
	return policy.RoutingOf(a.Canary, a.Settings)
}

// Active returns main's ReplicaSets that have pods, or are to.
func (a *App) Active() []*ReplicaSet {
	return slices.DeleteFunc(slices.Clone(a.ReplicaSets), func(r *ReplicaSet) bool { return r.Idle })
}

// MainPodLabels returns the labels of each version that main runs, or would start.
func (a *App) MainPodLabels() (versions []map[string]string) {
	for _, r := range a.Active() {
		versions = append(versions, r.PodLabels)
	}
	if len(versions) == 0 && a.Adopted {
		versions = append(versions, a.versionOf(a.Approved).Labels)
	}
	return versions
}

// AllPodLabels adds those of the Deployment's own template to MainPodLabels.
func (a *App) AllPodLabels() []map[string]string {
	return append(a.MainPodLabels(), a.versionOf(a.Main.Template).Labels)
}

// Autoscaler returns main's, or nil.
func (a *App) Autoscaler() *Autoscaler { return Oldest(a.Cluster.Autoscalers.ByKey(a.Key())) }

// OwnedByMain makes an object go with the Deployment, so that no finalizer is needed.
func (a *App) OwnedByMain() []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: a.Name, UID: a.Main.UID}}
}

// Tell announces what has gone well.
func (a *App) Tell(cause rollout.Cause) { a.Host.Announce(a, rollout.Notice{Cause: cause}) }

// Warn announces what the app's owner must see to.
func (a *App) Warn(cause rollout.Cause) {
	a.Host.Announce(a, rollout.Notice{Cause: cause, Warning: true})
}

// Complain warns of a refused write, which only the app's owner can mend. It returns the error that it is given.
func (a *App) Complain(err error) error {
	if Refused(err) {
		a.Warn(rollout.Cause{Reason: rollout.ReasonWriteRefused, Message: rollout.Clip(err.Error())})
	}
	return err
}

// WakeAt has another step taken then, unless the time is zero. It rounds up, since a step's own time is cut to the second.
func (a *App) WakeAt(t time.Time) {
	if !t.IsZero() {
		a.Host.WakeAfter(time.Until(t.Add(time.Second - 1).Truncate(time.Second)))
	}
}
