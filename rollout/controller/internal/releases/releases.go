// Package releases runs an app's Releases: it takes them through their life as [release.Step] decides, and applies and undoes their manifests.
package releases

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
)

// poll is how often what is not watched is looked at again: another app's consent, or what could not be cleared up.
const poll = 5 * time.Second

// Releases are one app's, for the length of one step.
type Releases struct {
	app     *cluster.App
	digests *Digests
	seen    release.Observed
}

// Observe looks at the Releases. latest is the app's last attempt, and misfit says why its Canary cannot manage it.
func Observe(ctx context.Context, a *cluster.App, digests *Digests, latest rollout.State, misfit rollout.Cause, restartAnnotations []string) (*Releases, error) {
	r := &Releases{app: a, digests: digests}
	all := a.Cluster.Releases.ByKey(string(a.Main.UID))
	if len(all) == 0 {
		return r, nil
	}
	slices.SortFunc(all, func(x, y *v1alpha1.Release) int { return cmp.Compare(x.Spec.Sequence, y.Spec.Sequence) })
	r.seen = release.Observed{
		Deployment: a.Name, Management: a.Management(), Misfit: misfit, Latest: latest, Config: configOf(a, all),
		Adopting: len(a.Approval.History) == 0 && a.Main.Replicas() == 0,
		Edited:   a.HashWithoutRestarts(a.Main.Template, restartAnnotations) != a.HashWithoutRestarts(a.Approved, restartAnnotations),
	}
	r.seen.CanaryOf = a.KeepsPodOf()
	if canary := groups.Find(a, rollout.Canary); canary != nil {
		r.seen.CanaryOf = canary.Origin.Rollout
	}
	for _, one := range all {
		r.seen.Releases = append(r.seen.Releases, attemptOf(a, one))
	}
	var err error
	if newest := all[len(all)-1]; newest.Status.State == "" {
		r.seen.Originals, err = r.digestOriginals(ctx, newest)
	}
	r.seen.Unreadable, err = unreadable(err)
	return r, err
}

// unreadable turns a refusal into the end of the Release, since asking again would not help.
func unreadable(err error) (rollout.Cause, error) {
	if cluster.Refused(err) {
		return rollout.Cause{Reason: rollout.ReasonReleaseUnreadable, Message: rollout.Clip(err.Error())}, nil
	}
	return rollout.Cause{}, err
}

func attemptOf(a *cluster.App, r *v1alpha1.Release) release.Attempted {
	for _, saved := range slices.Backward(a.Rollouts) {
		if saved.Spec.Release == r.Name && !saved.CreationTimestamp.Before(&r.CreationTimestamp) {
			return release.Attempted{Release: r, Rollout: saved.Name, Attempt: record.Load(saved)}
		}
	}
	return release.Attempted{Release: r}
}

func configOf(a *cluster.App, all []*v1alpha1.Release) (found []release.Config) {
	var refs []podconfig.Ref
	for _, r := range all {
		refs = append(refs, release.Copies(r)...)
		if secrets, watched := a.Cluster.Config[podconfig.Secret]; watched {
			for _, secret := range cluster.ByAge(secrets.ByKey(string(r.UID))) {
				refs = append(refs, podconfig.Ref{Kind: podconfig.Secret, Name: secret.Name})
			}
		}
	}
	for i, ref := range refs {
		cached := a.Config(ref)
		if cached == nil || slices.Contains(refs[:i], ref) {
			continue
		}
		config := release.Config{Ref: ref, Version: cached.ResourceVersion}
		for _, owner := range cached.OwnerReferences {
			config.Owners = append(config.Owners, owner.UID)
		}
		found = append(found, config)
	}
	return found
}

// Step brings each Release up to date, and sets the app's to the one that is to be rolled out.
func (r *Releases) Step(ctx context.Context) error {
	decision := release.Step(r.seen, r.app.Now)
	r.app.Release = decision.Current
	r.app.WakeAt(decision.Wake)
	if decision.Current == nil && !r.seen.Undoable() {
		*r.digests = nil
	}
	for _, change := range decision.Changes {
		err := r.perform(ctx, change)
		switch {
		case err == nil:
		case change.Release.Status.State.Ended() && !cluster.Outdated(err):
			// What is left over must not hold up a rollout.
			r.app.Host.Log().Warn("could not clean up a release", zap.Error(err))
			r.app.Host.WakeAfter(poll)
		default:
			return err
		}
	}
	return nil
}

func (r *Releases) perform(ctx context.Context, change release.Change) error {
	for _, config := range change.Remove {
		if err := r.app.Client.Delete(ctx, kindOf(config.Ref), config.Name, client.Preconditions{ResourceVersion: &config.Version}); err != nil {
			return err
		}
	}
	switch {
	case change.Delete:
		return r.app.Client.Remove(ctx, r.app.Cluster.Releases.GVK, change.Release)
	case change.Status != nil:
		return r.save(ctx, change.Release, *change.Status)
	}
	return nil
}

func (r *Releases) save(ctx context.Context, before *v1alpha1.Release, updated v1alpha1.ReleaseStatus) error {
	saved := before.DeepCopy()
	updated.DeepCopyInto(&saved.Status)
	if err := r.app.Client.UpdateStatus(ctx, saved); err != nil {
		return err
	}
	if r.app.Release == before {
		r.app.Release = saved
	}
	return nil
}

// Overlay has the Release that is being rolled out, if any, stand in for the Deployment's template.
func (r *Releases) Overlay(ctx context.Context, seen rollout.Observed, restartAnnotations []string) (rollout.Observed, error) {
	a, state := r.app, r.seen.Latest
	// The status says whether an undo would work. The key costs no request once it is in the cache.
	if seen.Command.Verb == rollout.VerbUndo || (len(seen.Main.OtherConfig) > 0 && a.Config(release.KeyRef()) != nil) {
		same, err := r.sameConfigUnderTheKey(ctx)
		if err != nil {
			return seen, err
		}
		seen.Main.OtherConfig = slices.DeleteFunc(seen.Main.OtherConfig, func(name string) bool { return slices.Contains(same, name) })
	}
	if seen.Release.Undoable = r.seen.Undoable(); a.Release == nil {
		return seen, nil
	}
	current, wanted := &seen.Release, a.Wanted()
	current.ID, current.Applied, current.Exposed = a.Release.Name, a.Release.Status.Applied, a.Release.Status.Exposed
	current.Covers = seen.Template != seen.Main.Approved
	current.First = a.Approved.Annotation(release.DigestKey) == release.Placeholder && seen.Size.Replicas == 0
	seen.Hotfix = ""
	seen.Template = rollout.Revision{Name: wanted.Name(), HashWithoutRestarts: wanted.HashWithoutRestarts(restartAnnotations)}
	if state.Release != current.ID || !state.Stage.Active() {
		return seen, nil
	}
	fault, err := unreadable(r.observePhase(ctx, current))
	current.Fault = cmp.Or(fault, current.Fault)
	return seen, err
}

func (r *Releases) observePhase(ctx context.Context, seen *rollout.Release) (err error) {
	a, state := r.app, r.seen.Latest
	seen.Renders = map[string]string{}
	for _, phase := range state.Phases {
		seen.Renders[phase.Name] = release.CanaryTemplate(release.RenderFor(a.Release.Spec, phase.Name)).Name()
	}
	seen.Fault, err = r.configFault(ctx)
	switch phase := state.Phases[state.Phase].Name; {
	case err != nil:
	case seen.Applied == phase:
		seen.Unready, err = r.unavailable(ctx)
	case a.Settings.Policy.ManifestsOnly || phase == rollout.StablePhase:
		seen.Checked = phase
		seen.Shared, err = r.sharedConfig(ctx)
	}
	return err
}
