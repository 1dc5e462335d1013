package release

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

const (
	keptReleases = 10
	// copyPatience is how long a new Release's copies may take to follow it.
	copyPatience = time.Minute
)

// Observed is all that bears on one Deployment's Releases.
type Observed struct {
	Deployment string
	// Releases are oldest first.
	Releases []Attempted
	// Config holds the copies that they name, and whatever they own, as far as that exists.
	Config []Config
	// Originals holds a digest of each object that the newest Release will overwrite, and Unreadable says why
	// they cannot be had. Both are needed only while that has not started.
	Originals  map[string]string
	Unreadable rollout.Cause

	Management rollout.Management
	// Misfit says why the Canary cannot manage the Deployment.
	Misfit rollout.Cause
	// Latest is the Deployment's last attempt, whatever brought it.
	Latest rollout.State
	// Adopting says that the Deployment has no pods, and has yet to be recorded as stable.
	Adopting bool
	// Edited says that its own template is not the approved one, restarts aside.
	Edited bool
	// CanaryOf names the Rollout whose canary exists.
	CanaryOf string
}

// Attempted is a Release with its last Rollout, if it has had one.
type Attempted struct {
	*v1alpha1.Release
	Rollout string
	Attempt rollout.State
}

// Config is one version of a ConfigMap or a Secret.
type Config struct {
	podconfig.Ref
	Version string
	Owners  []types.UID
}

// Decision is the result of a step.
type Decision struct {
	Changes []Change
	// Current is the Release to roll out, or nil. It stands once the changes to those that have not ended are made.
	Current *v1alpha1.Release
	// Wake is when to step again if nothing changes, or zero.
	Wake time.Time
}

// Change is what is to be done about one Release, in the order of its fields.
type Change struct {
	Release *v1alpha1.Release
	Remove  []Config
	// Status is nil where it stays as it is.
	Status *v1alpha1.ReleaseStatus
	Delete bool
}

// Step takes each Release through its life: it waits, runs, ends, is cleared up after, and at last is deleted.
// What its attempt does meanwhile is for [rollout.Step] to say. It does not change its arguments.
func Step(seen Observed, now time.Time) (decision Decision) {
	for i, r := range seen.Releases {
		change, status := Change{Release: r.Release}, r.Status
		switch r.Status.State {
		case "":
			status = seen.start(i, now)
			if deadline := r.CreationTimestamp.Add(copyPatience); status.State == "" && now.Before(deadline) {
				decision.Wake = deadline
			}
		case v1alpha1.ReleaseRunning:
			status = seen.follow(i)
		default:
			status, change.Remove = seen.clearUp(r.Release)
		}
		if status.State == v1alpha1.ReleaseRunning && !r.rejected() {
			decision.Current = r.Release
		} else if r.Status.State.Ended() && len(r.Status.Changes) == 0 {
			// Nothing is left to undo, and a backup may hold an old Secret. Only the saved status counts: until the end is saved, a change
			// may only be unseen, and one that is still listed may yet be undone.
			change.Remove = append(change.Remove, seen.backupsOf(r.Release)...)
		}
		if !reflect.DeepEqual(status, r.Status) {
			change.Status = &status
		}
		change.Delete = i < len(seen.Releases)-keptReleases && r.Status.Cleared && len(r.Status.Changes) == 0
		if len(change.Remove) > 0 || change.Status != nil || change.Delete {
			decision.Changes = append(decision.Changes, change)
		}
	}
	return decision
}

// rejected reports whether the attempt is being withdrawn, in which case the Deployment's own template counts again.
func (r Attempted) rejected() bool {
	return r.Attempt.Stage == rollout.Demoting || r.Attempt.Stage == rollout.DemotionStalled
}

// Undoable reports whether any Release has changed objects that a rollback must put back.
func (o Observed) Undoable() bool {
	return slices.ContainsFunc(o.Releases, func(r Attempted) bool { return len(r.Status.Changes) > 0 })
}

func withState(status v1alpha1.ReleaseStatus, state v1alpha1.ReleaseState, why rollout.Cause) v1alpha1.ReleaseStatus {
	status.State, status.Reason, status.Message = state, string(why.Reason), why.Message
	return status
}

func replaced() rollout.Cause {
	return rollout.Because(rollout.ReasonNewRelease, "a later release was created")
}

func (o Observed) notManaged() rollout.Cause {
	return rollout.Because(rollout.ReasonNotManaged, "no Canary manages Deployment %s, or it is bypassed", o.Deployment)
}

// start runs a Release once its copies are there, and the Deployment is ready for it.
func (o Observed) start(index int, now time.Time) v1alpha1.ReleaseStatus {
	r := o.Releases[index]
	missing := o.MissingCopy(r.Release)
	switch {
	case index < len(o.Releases)-1:
		return withState(r.Status, v1alpha1.ReleaseSuperseded, replaced())
	case o.Management != rollout.Managed:
		return withState(r.Status, "", cmp.Or(o.Misfit, o.notManaged()))
	case o.Latest.Number == 0 || (o.Adopting && !o.Edited):
		return r.Status
	case o.Latest.Stage == rollout.Demoting && o.Undoable():
		return withState(r.Status, "", rollout.Because(rollout.ReasonRestoring, "the previous release is still being rolled back"))
	case missing != "" && now.Before(r.CreationTimestamp.Add(copyPatience)):
		return r.Status
	case missing != "":
		why := rollout.Because(rollout.ReasonCopyMissing, "%s was never created; create the release again", missing)
		return withState(r.Status, v1alpha1.ReleaseRolledBack, why)
	case o.Unreadable.Reason != "":
		return withState(r.Status, v1alpha1.ReleaseRolledBack, o.Unreadable)
	}
	why := rollout.Because(rollout.ReasonStarting, "its rollout is about to start")
	return withState(v1alpha1.ReleaseStatus{Found: o.Originals}, v1alpha1.ReleaseRunning, why)
}

// follow has a running Release's status say what its attempt does.
func (o Observed) follow(index int) v1alpha1.ReleaseStatus {
	r := o.Releases[index]
	status, attempt := r.Status, r.Attempt
	if r.Rollout != "" {
		status = withState(status, status.State, attempt.Cause())
		status.Rollout, status.Phase = r.Rollout, attempt.Phases[attempt.Phase].Name
	}
	runs := func(later Attempted) bool { return later.Status.State == v1alpha1.ReleaseRunning }
	switch {
	case attempt.Stage == rollout.Promoted && status.Exposed:
		status.State = v1alpha1.ReleasePromoted
	case attempt.Stage == rollout.RolledBack:
		status.State = v1alpha1.ReleaseRolledBack
	case attempt.Stage == rollout.Superseded && !attempt.StartsAgain():
		status.State = v1alpha1.ReleaseSuperseded
	case r.rejected():
	case slices.ContainsFunc(o.Releases[index+1:], runs):
		return withState(status, v1alpha1.ReleaseSuperseded, replaced())
	case o.Management == rollout.Unmanaged, o.Management == rollout.Removed && !attempt.Stage.Active():
		return withState(status, v1alpha1.ReleaseSuperseded, o.notManaged())
	case o.Edited:
		why := rollout.Because(rollout.ReasonNewRevision, "the Deployment's pod template was changed outside this release")
		return withState(status, v1alpha1.ReleaseSuperseded, why)
	}
	return status
}

// clearUp forgets an ended Release's changes once nothing can be rolled back, and removes its copies once no canary runs on them.
func (o Observed) clearUp(r *v1alpha1.Release) (status v1alpha1.ReleaseStatus, remove []Config) {
	status = r.Status
	// A rollback leaves changes only if the bypass cut it short. A later one must not put back what is by then out of date.
	if o.Latest.Stage == rollout.Promoted || o.Latest.Stage == rollout.RolledBack {
		status.Changes = nil
	}
	inUse := !status.Cleared && o.CanaryOf != "" && o.CanaryOf == status.Rollout
	if len(status.Changes) > 0 || inUse {
		return status, nil
	}
	status.Cleared, status.Found = true, nil
	// A slow client's copies may come even after the Release was cleared.
	for _, config := range o.Config {
		if slices.Contains(Copies(r), config.Ref) && o.owned(config) && !o.neededByAnother(r, config.Ref) {
			remove = append(remove, config)
		}
	}
	return status, remove
}

// owned is false for a copy that has passed to a Release so new that it has not been seen yet.
func (o Observed) owned(config Config) bool {
	return slices.ContainsFunc(o.Releases, func(r Attempted) bool { return slices.Contains(config.Owners, r.UID) })
}

// neededByAnother finds another Release of the same revision, which takes the copy over.
func (o Observed) neededByAnother(r *v1alpha1.Release, copied podconfig.Ref) bool {
	return slices.ContainsFunc(o.Releases, func(other Attempted) bool {
		pending := !other.Status.State.Ended() || (other.Spec.Sequence > r.Spec.Sequence && !other.Status.Cleared)
		return other.Release != r && pending && slices.Contains(Copies(other.Release), copied)
	})
}

func (o Observed) backupsOf(r *v1alpha1.Release) []Config {
	return slices.DeleteFunc(slices.Clone(o.Config), func(c Config) bool {
		isBackup := c.Kind == podconfig.Secret && strings.HasPrefix(c.Name, backupPrefix) && !slices.Contains(Copies(r), c.Ref)
		return !isBackup || !slices.Contains(c.Owners, r.UID)
	})
}

// MissingCopy names the first of a Release's copies that does not exist.
func (o Observed) MissingCopy(r *v1alpha1.Release) string {
	for _, copied := range Copies(r) {
		if !slices.ContainsFunc(o.Config, func(c Config) bool { return c.Ref == copied }) {
			return copied.String()
		}
	}
	return ""
}
