package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// plan is several templates made into one analysis. Its step and delay are zero unless a template set them.
type plan struct {
	settings judge.Settings
	delay    time.Duration
	origins  []origin // one for each metric
}

// origin is where a metric's data comes from.
type origin struct {
	template string
	spec     v1alpha1.Metric
	labels   v1alpha1.SeriesLabels
	aliases  *providers.Aliases
}

// MaxDuration is the time after which an analysis of these templates is inconclusive.
// It returns an error if one is invalid, or if they clash.
func MaxDuration(templates []v1alpha1.AnalysisTemplate) (time.Duration, error) {
	p, err := combine(templates)
	return time.Duration(p.settings.MaxDuration), err
}

func combine(templates []v1alpha1.AnalysisTemplate) (plan, error) {
	if len(templates) == 0 {
		return plan{}, errors.New("the analysis has no template")
	}
	p := plan{settings: judge.Settings{Policy: judge.Policy{GroupWeights: map[string]float64{}}}}
	for i := range templates {
		named := &templates[i]
		parsed, faults := template.Parse(named)
		if len(faults) > 0 {
			return plan{}, fmt.Errorf("the AnalysisTemplate %q is invalid: %w", named.Name, faults.ToAggregate())
		}
		if err := p.add(named, parsed); err != nil {
			return plan{}, fmt.Errorf("the AnalysisTemplate %q conflicts with the templates before it: %w", named.Name, err)
		}
	}
	p.settings.Policy = p.settings.WithDefaults()
	trial := p.settings
	trial.Step = cmp.Or(trial.Step, judge.Duration(time.Second))
	if err := trial.Validate(); err != nil {
		return plan{}, fmt.Errorf("the AnalysisTemplates cannot be used together: %w", err)
	}
	return p, nil
}

// add joins a template's metrics to the plan, and keeps whichever settings ask the most of the canary.
// The longest warmUp is kept, though, for it is a fact about the pods.
func (p *plan) add(template *v1alpha1.AnalysisTemplate, next template.Parsed) error {
	s := &p.settings
	if s.Judge != "" && s.Judge != next.Judge {
		return fmt.Errorf("spec.judge is %s, not %s: use the same judge in all templates", next.Judge, s.Judge)
	}
	s.Judge = next.Judge
	s.Step, s.MaxDuration = lowestSet(s.Step, next.Step), lowestSet(s.MaxDuration, next.MaxDuration)
	s.MinDuration, s.WarmUp = max(s.MinDuration, next.MinDuration), max(s.WarmUp, next.WarmUp)
	s.FalseRollbackRate = lowestSet(s.FalseRollbackRate, next.FalseRollbackRate)
	s.BadPromotionRate = lowestSet(s.BadPromotionRate, next.BadPromotionRate)
	s.PassScore, s.MarginalScore = max(s.PassScore, next.PassScore), max(s.MarginalScore, next.MarginalScore)
	p.delay = max(p.delay, next.IngestionDelay)
	if s.MaxDuration > 0 && (s.MaxDuration < s.MinDuration || s.MaxDuration <= s.WarmUp) {
		return fmt.Errorf("nothing could pass, because the shortest maxDuration, %s, is too short for the longest minDuration, %s, and warmUp, %s: raise maxDuration",
			s.MaxDuration, s.MinDuration, s.WarmUp)
	}
	for _, group := range template.Spec.MetricGroups {
		if weight, set := s.GroupWeights[group.Name]; set && weight != float64(group.Weight) {
			return fmt.Errorf("the metric group %q has the weight %d here and %g in another template: use the same weight in both", group.Name, group.Weight, weight)
		}
		s.GroupWeights[group.Name] = float64(group.Weight)
	}
	for _, spec := range template.Spec.Metrics {
		for _, other := range p.origins {
			if other.spec.Name == spec.Name {
				return fmt.Errorf("%q also has a metric named %q: rename one", other.template, spec.Name)
			}
		}
		p.origins = append(p.origins, origin{template.Name, *spec.DeepCopy(), *next.Labels.DeepCopy(), next.Aliases})
	}
	s.Metrics = append(s.Metrics, next.Metrics...)
	return nil
}

func lowestSet[T judge.Duration | float64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
