package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/updates"
	"github.com/haldane-dev/haldane/rollout/observation"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// observes reports whether the app's releases are only judged.
func (c *controller) observes(a *cluster.App) bool {
	return a.Canary != nil && (c.ObserveOnly || policy.Observes(a.Canary))
}

// stepObserved writes nothing of the user's, except to take back what enforcement has left.
func (c *controller) stepObserved(ctx context.Context, a *cluster.App, m *memory) (err error) {
	a.Incoming = nil
	entangled := !c.ObserveOnly && (a.Entangled() || m.routed.Edited())
	if entangled {
		// Enforcement ends just as the Canary's removal would end it, which promotes nothing.
		removed := a.NamedBy()
		removed.Observed = true
		if err = c.stepEnforced(ctx, removed, m); a.Client.Wrote() {
			m.retry.Reset(catchUpRetry)
			return err
		}
	}
	standing := status.Observing{Canary: a.Canary, ObserveOnly: c.ObserveOnly}
	switch last := a.Latest(); {
	case a.Main == nil:
		m.judging = m.judging.stopped()
		standing.Problem = deploymentNotFound(a)
	case a.Adopted && (entangled || a.Main.Spec.Paused), entangled && last != nil && rollout.Stage(last.Status.Stage).Active():
		standing.Running, standing.Approved = a.Main.Template.Name(), a.Approved.Name()
	default:
		if settled, failure := c.judgeRelease(ctx, a, m, &standing); !settled || failure != nil {
			return errors.Join(err, failure)
		}
	}
	summary := standing.Summarise()
	// What the app lacks has had its event.
	lacked := slices.ContainsFunc(a.Canary.Status.Lacks, func(lack v1alpha1.Cause) bool { return lack.Reason == summary.Reason })
	if warning := standing.Warning(); string(warning.Reason) == summary.Reason && summary.Reason != a.Canary.Status.Reason && !lacked {
		c.emit(a, canaryReference(a.Canary), rollout.Notice{Cause: warning, Warning: true})
	}
	return errors.Join(err, c.reportAndAnswer(ctx, a, summary))
}

// leaveObservation ends the judging of an app that now enforces, or has no Canary. It reports whether that is all there is to do.
func (c *controller) leaveObservation(ctx context.Context, a *cluster.App, m *memory) (done bool, err error) {
	defer func() { m.judging = m.judging.stopped() }()
	last := record.LoadObservation(a.Latest())
	switch {
	case a.Canary == nil && (c.ObserveOnly || last.Outcome != "" && !a.Entangled()):
		if c.ObserveOnly && last.Outcome == "" {
			return true, nil
		}
		return true, prune(ctx, a, rollout.Decision{Actions: []rollout.Action{rollout.Unmanage{}}})
	case !last.Open() || a.Main == nil || a.Canary == nil:
		return false, nil
	}
	seen := observation.Seen{App: updates.App(a), Enforcing: true}
	seen.Analysis = m.judging.analysis(a.Latest())
	return true, c.takeDecision(ctx, a, m, observation.Step(last, seen, a.Now), nil)
}

// judgeRelease steps the state machine, and fills in how the app stands. That is not settled while another release is due.
func (c *controller) judgeRelease(ctx context.Context, a *cluster.App, m *memory, standing *status.Observing) (settled bool, err error) {
	last := record.LoadObservation(a.Latest())
	seen := observation.Seen{App: updates.App(a)}
	var templates []v1alpha1.TemplateCopy
	if !last.Open() || len(a.Latest().Spec.Templates) == 0 {
		templates, seen.Change.Unusable, standing.Problem = c.observedTemplates(a)
		seen.Unjudgeable = cmp.Or(standing.Problem, rollout.Because(rollout.ReasonNothingToJudge, "the Canary had no metrics to judge when the release began"))
	}
	switch {
	case last.Open():
		seen.Analysis = m.judging.analysis(a.Latest())
		seen.Fault, err = m.faults.Worst(ctx, a, last.New, seen.Analysis.Over)
	case observation.Due(last, seen.App):
		for _, earlier := range slices.Backward(a.Rollouts) {
			if record.IsObserved(earlier) {
				seen.History = append(seen.History, record.LoadObservation(earlier))
			}
		}
		err = updates.Describe(ctx, a, last, &seen, c.RestartAnnotations)
	}
	if err != nil {
		return false, err
	}
	decision := observation.Step(last, seen, a.Now)
	if err := c.takeDecision(ctx, a, m, decision, templates); err != nil {
		return false, err
	}
	standing.Running, standing.Latest = seen.Running(), a.Latest()
	return !observation.Due(decision.State, seen.App), prune(ctx, a, rollout.Decision{})
}

// takeDecision saves, tells, and keeps the analysis running that the state calls for.
func (c *controller) takeDecision(ctx context.Context, a *cluster.App, m *memory, decision observation.Decision, templates []v1alpha1.TemplateCopy) error {
	if err := saveObservation(ctx, a, decision.State, templates, m.judging.latest(a.Latest())); err != nil {
		return err
	}
	a.Host.Announce(a, decision.Notices...)
	m.judging = m.judging.steered(a, c.Provider, c.ObserveOnly, cmp.Or(a.Settings.Policy.Deadlines.NoData, 10*time.Minute))
	a.WakeAt(decision.Wake)
	return nil
}

// observedTemplates returns those of the Canary's last analysis, less the unusable ones that tell the groups apart by their Services.
// It says why, if that leaves none.
func (c *controller) observedTemplates(a *cluster.App) (templates []v1alpha1.TemplateCopy, unusable []string, problem rollout.Cause) {
	resolved := c.resolve(a)
	if problem = cmp.Or(a.Invalid, resolved.Problem); !problem.IsZero() {
		return nil, nil, problem
	}
	for _, t := range resolved.Templates {
		switch {
		case t.Analysis != resolved.Templates[len(resolved.Templates)-1].Analysis:
		case t.Spec.Labels != nil && t.Spec.Labels.Group != nil:
			unusable = append(unusable, t.Name)
		default:
			templates = append(templates, t)
		}
	}
	switch auto := a.Canary.Status.Auto; {
	case len(templates) > 0:
	case len(unusable) > 0:
		problem = rollout.Because(rollout.ReasonNothingToJudge,
			"the metrics of template %s do not identify pods, so new pods cannot be compared with old ones; add a template such as http to analysis.templates", unusable[0])
	case auto != nil && auto.Reason == string(rollout.ReasonSearching):
		problem = rollout.Cause{Reason: rollout.ReasonSearching, Message: auto.Message}
	case auto != nil:
		problem = rollout.Cause{Reason: rollout.ReasonNothingToJudge, Message: auto.Message}
	default:
		problem = rollout.Because(rollout.ReasonNothingToJudge, "the Canary has no analysis; name a template in analysis.templates")
	}
	return templates, unusable, problem
}
