package initialise

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// chooseAnalysis writes down what the template auto would choose, as far as its queries have data.
func (d *draft) chooseAnalysis(ctx context.Context, store *survey.Store) error {
	const byHand = "so each phase waits until a person advances it"
	switch {
	case store == nil:
		d.warn("analysis", "No metrics store is known, %s. Specify one with --prometheus URL.", byHand)
		return nil
	case len(d.app.Pods) == 0:
		d.warn("analysis", "No pod is running whose metrics could be found, %s.", byHand)
		return nil
	}
	chosen, err := auto.Find(ctx, store, d.app.Subject(d.canary.Spec), time.Now())
	if err != nil {
		return err
	}
	for _, c := range chosen {
		if err := d.adopt(ctx, store, c); err != nil {
			return err
		}
	}
	if d.canary.Spec.Analysis == nil {
		d.warn("analysis", "The store has no request or memory metrics for the pods, %s. Make sure that they are scraped with the labels namespace and pod, and get some requests.", byHand)
	}
	return nil
}

func (d *draft) adopt(ctx context.Context, store *survey.Store, c v1alpha1.ChosenTemplate) error {
	names, args := []string{template.ChosenName(c)}, policy.CanaryArguments(&d.canary, v1alpha1.PhaseAnalysis{Args: c.Args})
	templates, err := template.Resolve(names, args)
	if err != nil {
		return err
	}
	trial, err := d.app.Try(ctx, store, templates, template.Trusted(names, args))
	if err != nil {
		return err
	}
	for _, metric := range trial.Metrics {
		if metric.Problem != "" {
			d.note("analysis", "Template %s is left out: %s.", c.Name, metric.Problem)
		}
		if metric.Problem != "" || metric.Failure != nil {
			return metric.Failure
		}
	}
	d.trial.Metrics = append(d.trial.Metrics, trial.Metrics...)
	d.name(c, templates[0].Spec)
	return nil
}

// name adds a template to the analysis. One without its metric of latency is written out, filled in, as the app's own.
func (d *draft) name(c v1alpha1.ChosenTemplate, filledIn v1alpha1.AnalysisTemplateSpec) {
	spec := &d.canary.Spec
	if spec.Analysis == nil {
		spec.Analysis = &v1alpha1.Analysis{}
	}
	if c.NoLatency {
		own := v1alpha1.AnalysisTemplate{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "AnalysisTemplate"},
			ObjectMeta: metav1.ObjectMeta{Name: spec.Deployment + "-errors", Namespace: d.canary.Namespace}, Spec: filledIn,
		}
		if len(d.templates) > 0 {
			own.Name = spec.Deployment + "-" + c.Name + "-errors"
		}
		d.templates, spec.Analysis.Templates = append(d.templates, own), append(spec.Analysis.Templates, own.Name)
		d.note("analysis", "%s compares %s; no latency histogram was found.", own.Name, c.Compares)
		return
	}
	spec.Analysis.Templates = append(spec.Analysis.Templates, c.Name)
	for name, value := range c.Args {
		if spec.Analysis.Args == nil {
			spec.Analysis.Args = map[string]string{}
		}
		spec.Analysis.Args[c.Name+"."+name] = value
	}
	d.note("analysis", "%s compares %s.", c.Name, c.Compares)
	if c.Name == auto.Resources && spec.Service != "" {
		d.warn("analysis", "No metric counts the app's errors, so a version that fails its requests could pass.")
	}
	if !strings.Contains(strings.Join(d.notes["analysis"], ""), "haldane template") {
		d.note("analysis", "To list its tolerances and durations, run `haldane template show %s`. You can change them in args.", c.Name)
	}
}
