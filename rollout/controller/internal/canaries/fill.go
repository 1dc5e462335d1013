package canaries

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Filler keeps the part of a Canary's status that says what is in force where its spec is silent. The rest of the
// controller reads that part, so it is written before anything is done.
type Filler struct {
	// keptFor identifies the Canary and the policies as they were at the last step in mid-rollout.
	keptFor string
	search  *searcher
}

// Misfit says why an app could not be enforced with the Canary that it is given.
type Misfit func(context.Context, *cluster.App) (rollout.Cause, error)

// Step reports whether the step must end, since it has written or waits for a search. It needs the Deployment.
func (f *Filler) Step(ctx context.Context, a *cluster.App, finder *Finder, misfit Misfit) (end bool, err error) {
	if a.Canary == nil || a.Main == nil {
		return false, nil
	}
	policies := a.Cluster.CanaryPolicies.All()
	app, known := a.Cluster.Selected(a.Main, policies)
	if !known {
		// A new Canary must not be taken for one that inherits nothing. The namespace wakes it as it comes.
		return a.Canary.Status.State == "", nil
	}
	var next v1alpha1.FilledIn
	if broken := fleet.Broken(policies, a.Canary.Status.Policy); broken || rollingOut(a) {
		next = f.keep(a, app, broken)
		next.Lacks = fleet.Passed(next.Lacks, fleet.Unfit(app.Traits, a.Main.Spec.Typed(), heldByHaldane(a)))
	} else if next, err = f.choose(ctx, a, app, misfit); err != nil {
		return true, err
	}
	if a.Written.Generated && next.Policy == nil {
		return true, nil // its policy has just gone, and so will it
	}
	var wait bool
	next.Auto, wait = f.find(a, next, finder)
	next.Lacks = fleet.Lacks(next)
	if equality.Semantic.DeepEqual(a.Canary.Status.FilledIn, next) {
		return wait, nil
	}
	return true, write(ctx, a, next)
}

// rollingOut reports whether a rollout depends on the choices that the Canary's status has. A new Canary has none.
// An observed release no longer counts once the next has been held.
func rollingOut(a *cluster.App) bool {
	last := a.Latest()
	if last == nil || a.Canary.Status.State == "" {
		return false
	}
	stage := rollout.Stage(last.Status.Stage)
	return stage.Active() || stage == rollout.StageObserving && !heldByHaldane(a)
}

func heldByHaldane(a *cluster.App) bool {
	return a.Main.Spec.Paused && a.Main.Annotations[hold.State] != "" && a.Main.Annotations[hold.PausedBy] == ""
}

// keep changes only what the Canary's own spec has come to say, so that no rollout starts again for another's edit.
func (f *Filler) keep(a *cluster.App, app fleet.App, broken bool) v1alpha1.FilledIn {
	next, inputs := a.Canary.Status.FilledIn, fmt.Sprint(a.Canary.UID, a.Canary.Generation, a.Written.Generated, broken)
	for _, p := range app.InForce() {
		inputs += fmt.Sprint(p.UID, p.Generation)
	}
	if inputs == f.keptFor {
		return next
	}
	now := fleet.Inherit(a.Written, app.InForce())
	kept := fleet.Keep(a.Written, next.Policy, now)
	if kept != nil {
		kept.Pending = !broken && fleet.Differs(kept, now)
	}
	if equality.Semantic.DeepEqual(kept, next.Policy) {
		f.keptFor = inputs
	}
	next.Policy = kept
	return next
}

func (f *Filler) choose(ctx context.Context, a *cluster.App, app fleet.App, misfit Misfit) (next v1alpha1.FilledIn, err error) {
	f.keptFor, next.Policy = "", fleet.Inherit(a.Written, app.InForce())
	canary := with(a, next)
	next.DefaultPercentages = policy.FitPercentages(policy.Effective(canary), a.Approval.Replicas(a.Main.Replicas()))
	observed := policy.Observes(policy.Effective(canary))
	if !observed && (next.Policy == nil || !a.Written.Generated) {
		return next, nil // if it does not fit, it is blocked, and says so
	}
	next.Auto = cmp.Or(a.Canary.Status.Auto, fleet.Searching())
	if shadowed(a) {
		next.Auto = nil
	}
	unfit, err := misfit(ctx, a.NamedBy(cluster.ReadCanary(with(a, next), a.Written)))
	if a.Written.Generated && !a.Adopted {
		unfit = cmp.Or(fleet.Unfit(app.Traits, a.Main.Spec.Typed(), heldByHaldane(a)), unfit)
	}
	// To observe would leave a revision that is held where it is.
	if unfit.IsZero() || !observed && (heldByHaldane(a) || a.Adopted && !fleet.Lasting(unfit.Reason)) {
		return next, err
	}
	if next.Lacks = []v1alpha1.Cause{{Reason: string(unfit.Reason), Message: unfit.Message}}; !observed {
		fleet.Observe(next.Policy, unfit.Reason)
	}
	return next, err
}

// with returns the Canary as it was written, with another status.
func with(a *cluster.App, filled v1alpha1.FilledIn) *v1alpha1.Canary {
	canary := *a.Canary
	canary.Spec, canary.Unchecked, canary.Status.FilledIn = a.Written.Spec, a.Written.Unchecked, filled
	return &canary
}

// shadowed reports whether someone has written a template named auto, which then takes the built-in one's place.
func shadowed(a *cluster.App) bool {
	return a.Cluster.Templates.Get(a.Namespace, template.Auto) != nil || a.Cluster.ClusterTemplates.Get("", template.Auto) != nil
}

// find keeps a rollout's choice, unless that is nothing and its first phase still waits.
func (f *Filler) find(a *cluster.App, next v1alpha1.FilledIn, finder *Finder) (_ *v1alpha1.AutoStatus, wait bool) {
	current, canary := a.Canary.Status, &cluster.Canary{Whole: a.Canary, Reading: &cluster.Reading{Settings: a.Settings}}
	if !equality.Semantic.DeepEqual(current.Policy, next.Policy) {
		canary = cluster.ReadCanary(with(a, next), a.Written)
	}
	if !canary.Settings.Auto || shadowed(a) {
		f.search = nil
		return nil, false
	}
	busy := rollingOut(a)
	searched := current.Auto != nil && current.Auto.Reason != string(rollout.ReasonSearching)
	if busy && searched && (len(current.Auto.Templates) > 0 || !awaitsFirstAdvance(a.Latest())) {
		return current.Auto, false
	}
	if f.search == nil {
		f.search = &searcher{}
	}
	changed := current.ObservedTemplate != "" && current.ObservedTemplate != a.Main.Template.Hash()
	arriving := !busy && changed || !searched && heldByHaldane(a)
	return f.search.step(a, finder, canary.Whole.Spec, arriving)
}

func awaitsFirstAdvance(r *v1alpha1.Rollout) bool {
	return r.Status.Observation == nil && len(r.Status.Phases) > 1 && r.Status.Phases[0].EndedAt.IsZero()
}

func write(ctx context.Context, a *cluster.App, next v1alpha1.FilledIn) error {
	before := a.Canary.Status
	if err := a.Client.SaveStatus(ctx, a.Canary, with(a, next).Status); err != nil {
		return err
	}
	if found := next.Auto; fleet.CoverageOf(found) > fleet.Nothing && (before.Auto == nil || before.Auto.Message != found.Message) {
		a.Tell(rollout.Cause{Reason: rollout.Reason(found.Reason), Message: "the template auto selected these metrics: " + found.Message})
	}
	// An observed app's own state tells of having nothing to judge.
	quiet := next.Auto != nil && (next.Auto.Reason == string(rollout.ReasonSearching) || policy.Observes(policy.Effective(with(a, next))))
	told := slices.Concat(before.Lacks, fleet.Passed(before.Lacks, rollout.Cause{}))
	for _, lack := range next.Lacks {
		if !slices.Contains(told, lack) && (!quiet || lack != next.Auto.Cause) {
			a.Warn(rollout.Cause{Reason: rollout.Reason(lack.Reason), Message: lack.Message})
		}
	}
	return nil
}
