package policy

import (
	"slices"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// UsualPercentages are the lists to choose from where none is given, from the smallest first share to the largest.
func UsualPercentages() [][]v1alpha1.Number {
	return [][]v1alpha1.Number{{"5", "25", "50"}, {"10", "25", "50"}, {"25", "50"}}
}

// FitPercentages starts as low as so many replicas allow. It returns nil for a Canary that needs no default.
func FitPercentages(canary *v1alpha1.Canary, replicas int) (percentages []v1alpha1.Number) {
	if spec := canary.Spec; len(spec.Percentages)+len(spec.Phases) > 0 || spec.Pipeline != nil {
		return nil
	}
	trial := *canary
	for _, percentages = range UsualPercentages() {
		trial.Spec.Percentages = percentages
		if settings, _ := ReadCanary(&trial); len(Cautions(settings.Policy, rollout.Size{Replicas: max(1, replicas), MaxSurge: 1})) == 0 {
			break
		}
	}
	return percentages
}

// withDefaults fills in the percentages and the templates. Until the daemon has fitted the percentages, they suit any size.
func withDefaults(canary *v1alpha1.Canary) v1alpha1.CanarySpec {
	spec := canary.Spec
	if spec.Pipeline != nil {
		return spec
	}
	if spec.Percentages == nil && len(spec.Phases) == 0 {
		if spec.Percentages = canary.Status.DefaultPercentages; len(spec.Percentages) == 0 {
			spec.Percentages = UsualPercentages()[len(UsualPercentages())-1]
		}
	}
	if (spec.Analysis != nil || Observes(canary)) && !NamesTemplates(spec) {
		var analysis v1alpha1.Analysis
		if spec.Analysis != nil {
			analysis = *spec.Analysis
		}
		analysis.Templates, spec.Analysis = []string{template.Auto}, &analysis
	}
	return spec
}

// NamesTemplates reports whether a spec's analysis, or that of any phase, names a template.
func NamesTemplates(spec v1alpha1.CanarySpec) bool {
	return spec.Analysis != nil && len(spec.Analysis.Templates) > 0 ||
		slices.ContainsFunc(spec.Phases, func(p v1alpha1.Phase) bool { return p.Analysis != nil && len(p.Analysis.Templates) > 0 })
}

// expandAuto puts what auto has found in its place. A phase that is left with no template waits for a person, whatever its gate.
func (s *Settings) expandAuto(found *v1alpha1.AutoStatus) {
	for i, analysis := range s.Analyses {
		if !slices.Contains(analysis.Templates, template.Auto) {
			continue
		}
		if s.Auto = true; found == nil {
			return
		}
		if s.Analyses[i] = auto.Expand(analysis, found.Templates); len(s.Analyses[i].Templates) == 0 {
			rules := &s.Policy.Rules[i]
			rules.Analysis, rules.Manual, rules.Soak = "", true, 0
		}
	}
}
