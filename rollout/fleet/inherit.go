package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Where a field's value comes from, if not from a policy.
const (
	FromCanary  = "Canary"
	FromDefault = "default"
)

const (
	modeField      = "mode"
	templatesField = "analysis.templates"
	enforce        = `"` + string(v1alpha1.ModeEnforce) + `"`
)

// heir is a Canary in the course of being filled in.
type heir struct {
	written Written
	// fields are its own and the inherited ones, and from says where each is from.
	fields policy.Fields
	from   map[string]string
}

func newHeir(written Written) *heir {
	h := &heir{written: written, fields: written.fields(), from: map[string]string{}}
	for path := range h.fields {
		h.from[path] = FromCanary
	}
	return h
}

// Inherit says what the policies, oldest first, give a Canary. Where two disagree the older wins, so that a new
// policy never overrides another. It returns nil where none applies.
func Inherit(written Written, policies []*Policy) *v1alpha1.PolicyInForce {
	if policies = trusted(written, policies); len(policies) == 0 {
		return nil
	}
	h, inForce := newHeir(written), &v1alpha1.PolicyInForce{Generated: written.Generated}
	for _, p := range policies {
		offer := p.fieldsFor(written.Spec.Deployment)
		// A policy that leaves the mode out enforces, and so disagrees with one that observes.
		offer[modeField] = cmp.Or(offer[modeField], enforce)
		origin := func(string) string { return Kind + "/" + p.Name }
		for _, path := range h.take(offer, origin) {
			if rival := h.rival(path); rival != "" && rival != p.Name {
				inForce.Conflicts = append(inForce.Conflicts, v1alpha1.PolicyConflict{Field: path, Used: rival, Ignored: p.Name})
			} else if !slices.Contains(inForce.Unused, path) {
				inForce.Unused = append(inForce.Unused, path)
			}
		}
		inForce.Names = append(inForce.Names, p.Name)
	}
	// A Canary with steps of its own and no analysis is meant to be advanced by hand.
	spec := h.fields.Spec()
	byHand := len(written.Spec.Percentages)+len(written.Spec.Phases) > 0 && spec.Analysis == nil && spec.Mode != v1alpha1.ModeObserve
	if !byHand && !policy.NamesTemplates(spec) {
		h.take(policy.Fields{templatesField: `["` + template.Auto + `"]`}, func(string) string { return FromDefault })
	}
	h.record(inForce)
	if policies[0].Unchecked && written.Generated {
		Observe(inForce, rollout.ReasonPolicyUnchecked)
	}
	return inForce
}

// trusted leaves out the policies whose authors' rights nobody has checked, wherever they could decide a release.
func trusted(written Written, policies []*Policy) []*Policy {
	checked := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return p.Unchecked })
	if len(checked) == 0 && (written.Generated || written.Unchecked || written.Spec.Mode == v1alpha1.ModeObserve) {
		return policies
	}
	return checked
}

// Keep is Inherit in mid-rollout: the Canary is offered what it had, since its own spec may have changed. Only a field that
// its author has taken out since gets the value that the policies give now.
func Keep(written Written, before, now *v1alpha1.PolicyInForce) *v1alpha1.PolicyInForce {
	if before == nil {
		return nil
	}
	h, kept := newHeir(written), before.DeepCopy()
	h.take(policy.FieldsOf(before.Inherited), func(path string) string { return before.Fields[path] })
	if now != nil {
		freed := policy.FieldsOf(now.Inherited)
		maps.DeleteFunc(freed, func(path, _ string) bool { return before.Fields[path] != FromCanary })
		h.take(freed, func(path string) string { return now.Fields[path] })
	}
	h.record(kept)
	kept.Generated = written.Generated
	return kept
}

// Differs reports whether the policies would now give a Canary something else than they have.
func Differs(had, now *v1alpha1.PolicyInForce) bool {
	if now == nil {
		return true
	}
	inherited := now.Inherited
	if had.ObservedBecause != "" && now.ObservedBecause == "" {
		inherited.Mode = had.Inherited.Mode
	}
	return !slices.Equal(had.Names, now.Names) || !maps.Equal(policy.FieldsOf(had.Inherited), policy.FieldsOf(inherited))
}

// Expect returns a Canary of the app with the status that the controller is about to give it, as far as the Deployment's
// spec tells. It returns nil for one that is about to be deleted.
func (a App) Expect(canary *v1alpha1.Canary, written Written, d *appsv1.DeploymentSpec, all []*Policy) *v1alpha1.Canary {
	before, next := canary.Status.Policy, *canary
	switch {
	case Broken(all, before):
		return canary
	case written.Generated && !a.NeedsCanary():
		return nil
	}
	next.Status.Policy = Inherit(written, a.InForce())
	if written.Generated {
		settings, _ := policy.ReadCanary(policy.Effective(&next))
		misfit := cmp.Or(policy.Misfits(policy.Effective(&next), settings, policy.Workload{Deployment: d})...)
		reason := cmp.Or(Unfit(a.Traits, d, false), misfit).Reason
		if before != nil && before.ObservedBecause != string(rollout.ReasonPolicyUnchecked) {
			reason = cmp.Or(reason, rollout.Reason(before.ObservedBecause))
		}
		if reason != "" {
			Observe(next.Status.Policy, reason)
		}
	}
	return &next
}

// Complete returns a Canary that is not yet stored as it will be in force, but for what the template auto will find.
func (a App) Complete(canary *v1alpha1.Canary, replicas int) *v1alpha1.Canary {
	next := *canary
	next.Status.FilledIn = v1alpha1.FilledIn{Policy: Inherit(WrittenOf(canary), a.InForce())}
	effective := policy.Effective(&next)
	effective.Status.DefaultPercentages = policy.FitPercentages(effective, replicas)
	return effective
}

// Observe has an app observed that its policy would enforce.
func Observe(inForce *v1alpha1.PolicyInForce, because rollout.Reason) {
	if inForce.Inherited.Mode != v1alpha1.ModeObserve {
		inForce.Inherited.Mode, inForce.ObservedBecause = v1alpha1.ModeObserve, string(because)
	}
}

func (h *heir) record(inForce *v1alpha1.PolicyInForce) {
	inherited := maps.Clone(h.fields)
	maps.DeleteFunc(inherited, func(path, _ string) bool { return h.from[path] == FromCanary })
	delete(h.from, "deployment")
	delete(h.from, "analysis") // an empty one, whose templates are listed by themselves
	inForce.Inherited, inForce.Fields = inherited.Spec(), h.from
}

// take adds what it can of an offer, so that the Canary stays valid. It returns the paths that neither it nor the Canary's author gave a value.
func (h *heir) take(offer policy.Fields, origin func(path string) string) (refused []string) {
	var open []string
	for _, path := range slices.Sorted(maps.Keys(offer)) {
		switch {
		case h.fields[path] == offer[path], h.from[path] == FromCanary, offer[path] == "true" && h.written.wroteFalse(h.fields, path):
		case h.fields[path] != "" || !h.suits(path, offer):
			refused = append(refused, path)
		default:
			open = append(open, path)
		}
	}
	// Some fields are valid only together, and some only once another is in.
	tries := [][]string{slices.Clone(open), {"jobs", "manifestsOnly", "percentages", "phases", "pipeline", "traffic"}, {"jobs", "phases"}}
	for _, path := range slices.Concat(open, open) {
		tries = append(tries, []string{path})
	}
	for _, paths := range tries {
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(open, path) })
		if len(paths) == 0 {
			continue
		}
		trial := maps.Clone(h.fields)
		for _, path := range paths {
			trial[path] = offer[path]
		}
		if _, faults := policy.ReadCanary(&v1alpha1.Canary{Spec: trial.Spec()}); len(faults) > 0 {
			continue
		}
		h.fields, open = trial, slices.DeleteFunc(open, func(path string) bool { return slices.Contains(paths, path) })
		for _, path := range paths {
			h.from[path] = origin(path)
		}
	}
	return append(refused, open...)
}

// suits keeps apart what would be valid together, and still wrong.
func (h *heir) suits(path string, offer policy.Fields) bool {
	switch {
	case strings.HasPrefix(path, policy.ArgumentsPrefix):
		// Arguments belong to their templates.
		return h.fields[templatesField] == "" || h.fields[templatesField] == cmp.Or(offer[templatesField], `["`+template.Auto+`"]`)
	case path == "traffic":
		// Or whoever names the Service could have a route edited for it, with no right to the route.
		return h.fields["service"] == "" || h.fields["service"] == cmp.Or(offer["service"], h.fields["deployment"])
	case path == "service":
		return h.fields["traffic"] == "" || h.from["traffic"] == FromCanary
	case path == "pipeline", path == "manifestsOnly":
		// These would take the canary away from an app whose owner asked for one.
		return policy.Bare(h.written.Spec)
	}
	return true
}

// rival names the older policy that stands in the way of a field, if one does.
func (h *heir) rival(path string) string {
	excluding := map[string]string{"percentages": "phases", "phases": "percentages", "traffic": "overprovision", "overprovision": "traffic"}
	for _, other := range []string{path, excluding[path]} {
		if name, inherited := strings.CutPrefix(h.from[other], Kind+"/"); inherited {
			return name
		}
	}
	return ""
}
