package check

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// fillIn gives a Canary what the daemon would, where that has not done so, and says what is in force.
func (c *checker) fillIn(ctx context.Context, s subject) (_ subject, found []finding) {
	if c.files != nil {
		s.canary = c.selected(ctx, s).Complete(s.canary, s.Replicas())
	} else {
		s.canary = s.canary.DeepCopy()
	}
	filled := &s.canary.Status.FilledIn
	if s.settings, _ = policy.ReadCanary(s.canary); s.settings.Auto && fleet.CoverageOf(filled.Auto) == fleet.Nothing {
		switch own, err := c.template(ctx, s.canary.Namespace, template.Auto); {
		case own != nil || err != nil:
		case c.store != nil && len(s.Pods) > 0:
			filled.Auto = fleet.Searched(auto.Find(ctx, c.store, s.Subject(s.canary.Spec), time.Now()))
			s.settings, _ = policy.ReadCanary(s.canary)
		case filled.Auto == nil:
			found = append(found, skipped("metrics", "the template auto needs a running pod and a metrics store, to find the app's metrics", nameAStore))
		}
	}
	if filled.Policy != nil {
		found = append(found, passed("policy", "applied: "+strings.Join(filled.Policy.Names, ", ")))
	}
	if fleet.CoverageOf(filled.Auto) > fleet.Nothing {
		found = append(found, passed("metrics", "found by auto: "+filled.Auto.Message))
	}
	for _, lack := range fleet.Lacks(*filled) {
		found = append(found, lackFinding(lack))
	}
	return s, found
}

// lackFinding fails an app with nothing to judge, since no release of it can pass.
func lackFinding(lack v1alpha1.Cause) finding {
	what, cure, hasCure := strings.Cut(lack.Message, "; ")
	if !hasCure {
		cure = "check again when that has changed"
	}
	if reason := rollout.Reason(lack.Reason); reason == rollout.ReasonNoMetrics || reason == rollout.ReasonSearchFailed {
		return failed("metrics", what, cure)
	}
	return warned("lacks", what, cure)
}

// selected is for a Canary from a file. Whoever may not read the policies is shown the Canary as it is written.
func (c *checker) selected(ctx context.Context, s subject) fleet.App {
	app := fleet.App{Object: s.Deployment, Traits: fleet.TraitsOf(s.Deployment, false), HandWritten: true}
	var policies v1alpha1.ClusterCanaryPolicyList
	var namespace corev1.Namespace
	if c.List(ctx, &policies) == nil && len(policies.Items) > 0 && c.Get(ctx, client.ObjectKey{Name: s.canary.Namespace}, &namespace) == nil {
		app.Policies = fleet.Selecting(fleet.ReadAll(policies.Items), &namespace.ObjectMeta, app.Traits)
	}
	return app
}
