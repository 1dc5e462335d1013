package initialise

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

// draft is a Canary in the making.
type draft struct {
	app          survey.App
	surroundings survey.Surroundings
	canary       v1alpha1.Canary
	// templates are written where no built-in one fits the app's metrics as it is.
	templates []v1alpha1.AnalysisTemplate
	trial     survey.Trial
	// edited are the chosen routes, for the advice on GitOps.
	edited []gitops.Route
	// notes are comments, by the field of the spec that they stand above.
	notes map[string][]string
	// hook is the Helm template that waits for a verdict, where Helm applies the app.
	hook string
	// warnings are for what needs a person, who may not read the file.
	warnings []string
}

func newDraft(app survey.App) *draft {
	return &draft{app: app, notes: map[string][]string{}, canary: v1alpha1.Canary{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "Canary"},
		ObjectMeta: metav1.ObjectMeta{Name: app.Deployment.Name, Namespace: app.Deployment.Namespace},
		Spec:       v1alpha1.CanarySpec{Deployment: app.Deployment.Name},
	}}
}

func (d *draft) note(field, format string, args ...any) {
	d.notes[field] = append(d.notes[field], fmt.Sprintf(format, args...))
}

func (d *draft) warn(field, format string, args ...any) {
	d.note(field, format, args...)
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// takeName keeps that of the Canary that the Deployment has, since a second would be refused.
func (d *draft) takeName(others []v1alpha1.Canary) {
	if i := slices.IndexFunc(others, func(c v1alpha1.Canary) bool { return c.Spec.Deployment == d.canary.Spec.Deployment }); i >= 0 {
		if d.canary.Name = others[i].Name; fleet.WrittenOf(&others[i]).Generated {
			return // a person's own takes its place
		}
		d.warnings = append(d.warnings, fmt.Sprintf("Canary %s already manages this Deployment, and applying this would change it.", d.canary.Name))
	}
}

// forecast works out a release of the Canary as it stands, where a metric has counted the app's requests.
func (d *draft) forecast(size rollout.Size) (_ policy.Forecast, rate float64, known bool) {
	load, counted := d.trial.Load()
	settings, _ := policy.ReadCanary(&d.canary)
	resolved := policy.Resolve(&d.canary, settings, &d.app.Deployment.Spec, func(name string) *v1alpha1.AnalysisTemplate {
		if i := slices.IndexFunc(d.templates, func(t v1alpha1.AnalysisTemplate) bool { return t.Name == name }); i >= 0 {
			return &d.templates[i]
		}
		return nil
	})
	if !counted || len(resolved.Templates) == 0 {
		return policy.Forecast{}, 0, false
	}
	return resolved.Forecast(size, load), load.Rate, true
}

// longFirstPhase is the time past which a smaller start is not worth the wait.
const longFirstPhase = 15 * time.Minute

// choosePercentages starts as low as the pods and the traffic allow.
func (d *draft) choosePercentages() {
	size, spec := rollout.Size{Replicas: max(1, d.app.Replicas())}, &d.canary.Spec
	for _, percentages := range policy.UsualPercentages() {
		spec.Percentages = percentages
		settings, _ := policy.ReadCanary(&d.canary)
		forecast, _, known := d.forecast(size)
		quick := !known || (len(forecast.Phases) > 0 && forecast.Phases[0] <= longFirstPhase)
		if quick && len(policy.Cautions(settings.Policy, size)) == 0 {
			break
		}
	}
	if spec.Traffic == nil {
		d.note("percentages", "Traffic is split by pod count. The Deployment has %s.", cli.Count(size.Replicas, "pod"))
	}
}

// noteTime comes last, since the room for pods may change the phases.
func (d *draft) noteTime() {
	size, _ := policy.SizeOf(d.app.Deployment.Spec.Strategy, max(1, d.app.Replicas())) // the API server has validated it
	switch forecast, rate, known := d.forecast(size); {
	case !known:
	case forecast.Overdue != "":
		d.warn("analysis", "At %s, %s, and waits for a person. To let it continue without a verdict, set onInconclusive: advance.", status.PerSecond(rate), forecast.Describe())
	case forecast.Slow:
		d.warn("percentages", "At %s, %s. A wider tolerance gives a faster verdict.", status.PerSecond(rate), forecast.Describe())
	default:
		d.note("percentages", "At %s, %s.", status.PerSecond(rate), forecast.Describe())
	}
}

func (d *draft) noteWorkload() {
	if d.app.ScalesOnMemory() {
		d.warn("deployment", "HorizontalPodAutoscaler %s scales on memory, and counts the canary's too, so it may scale up during a rollout.", d.app.Autoscaler.Name)
	} else if d.app.Autoscaler != nil {
		d.note("deployment", "HorizontalPodAutoscaler %s keeps scaling it, and the canary and the control scale with it.", d.app.Autoscaler.Name)
	}
	settings, _ := policy.ReadCanary(&d.canary)
	for _, misfit := range policy.Misfits(&d.canary, settings, d.app.Workload(settings.Service)) {
		d.warn("deployment", "This will block the Canary. %s.", misfit.Message)
	}
}
