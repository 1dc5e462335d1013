package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// MaxTemplateCopies is a Rollout's room for its templates, in bytes.
const MaxTemplateCopies = 192 << 10

// Resolved is a policy completed from the objects that its Canary refers to.
type Resolved struct {
	rollout.Policy
	// Templates have their arguments filled in. Problem says why they cannot be used, and there is then no fingerprint.
	Templates []v1alpha1.TemplateCopy
	Problem   rollout.Cause

	from analyses
}

// TemplateSource returns nil for a name that it lacks.
type TemplateSource = func(name string) *v1alpha1.AnalysisTemplate

// ForDeployment adds what the Deployment has a say in. That is all that withdrawing needs.
func (s Settings) ForDeployment(deployment *appsv1.DeploymentSpec) rollout.Policy {
	p := s.Policy
	p.Drain = s.Drain
	p.Singleton = deployment.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	// Kubernetes reads the largest number as no deadline, and every wait here has one.
	progress := min(time.Duration(ptr.Deref(deployment.ProgressDeadlineSeconds, 600))*time.Second, 24*time.Hour)
	p.Deadlines.Progress = cmp.Or(p.Deadlines.Progress, progress)
	return p
}

// Resolve completes the policy of a valid Canary.
func Resolve(canary *v1alpha1.Canary, settings Settings, deployment *appsv1.DeploymentSpec, sources ...TemplateSource) Resolved {
	r := Resolved{Policy: settings.ForDeployment(deployment)}
	if r.Router = RoutingOf(canary, settings).String(); r.Router != "" {
		features, drainDelay := ReadTraffic(canary.Spec.Traffic)
		r.Mirrored, r.Sticky, r.Switch = features.Mirror > 0, features.StickyCookie != "", canary.Spec.Traffic.Switch
		// A step's time is cut to the second, which must not cut the delay short.
		r.DrainDelay = drainDelay + min(drainDelay, time.Second)
	}
	r.from = analyses{canary, settings, sources}
	var err error
	if r.Templates, err = r.from.copies(); err == nil {
		err = r.from.checkAuthors(r.Templates)
	}
	if err == nil {
		r.Policy, err = withJudging(r.Policy, r.Templates)
	}
	if err != nil {
		return Resolved{Policy: r.Policy, Problem: templateProblem(err, canary.Namespace)}
	}
	copies, _ := json.Marshal(r.Templates) // they were decoded from JSON
	if len(copies) > MaxTemplateCopies {
		return Resolved{Policy: r.Policy, Problem: rollout.Because(rollout.ReasonInvalidTemplate,
			"analysis.templates: the templates and arguments of all phases total %d KiB, but a Rollout can store only %d KiB; "+
				"use fewer or shorter templates, or the same ones in every phase", len(copies)>>10, MaxTemplateCopies>>10)}
	}
	r.Fingerprint = r.fingerprint()
	r.from.confine(r.Templates)
	return r
}

func templateProblem(err error, namespace string) rollout.Cause {
	if errors.Is(err, template.ErrNotFound) {
		return rollout.Because(rollout.ReasonTemplateNotFound,
			"analysis.templates: %v; create an AnalysisTemplate in namespace %s or a ClusterAnalysisTemplate, or fix the name", err, namespace)
	}
	return rollout.Cause{Reason: rollout.ReasonInvalidTemplate, Message: rollout.Clip(err.Error())}
}
