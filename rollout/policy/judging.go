package policy

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// judged is one of a policy's distinct analyses.
type judged struct {
	settings judge.Settings
	// bounded says that a template sets maxDuration.
	bounded bool
	// tests has, for each deciding metric by name, all that its verdict depends on. Two phases judge the same metric if that is equal.
	tests map[string]string
}

// TemplatesOf picks those of one analysis.
func TemplatesOf(copies []v1alpha1.TemplateCopy, analysis string) (templates []v1alpha1.AnalysisTemplate) {
	for _, c := range copies {
		if c.Analysis == analysis {
			templates = append(templates, v1alpha1.AnalysisTemplate{ObjectMeta: metav1.ObjectMeta{Name: c.Name}, Spec: c.Spec})
		}
	}
	return templates
}

func readAnalysis(templates []v1alpha1.AnalysisTemplate) (j judged, err error) {
	if j.settings, err = analysis.Settings(templates); err != nil {
		return j, err
	}
	j.tests = map[string]string{}
	for _, t := range templates {
		j.bounded = j.bounded || t.Spec.MaxDuration != ""
		for _, metric := range t.Spec.Metrics {
			// Kayenta's judge scores each phase by itself.
			if metric.Advisory || j.settings.Judge == judge.MethodKayenta {
				continue
			}
			test := t.Spec
			test.Args, test.MinDuration, test.MaxDuration, test.Metrics = nil, "", "", []v1alpha1.Metric{metric}
			text, _ := json.Marshal(test) // it was decoded from JSON
			j.tests[metric.Name] = string(text)
		}
	}
	return j, nil
}

// covers reports whether it judges each metric of another analysis.
func (j judged) covers(other judged) bool {
	for name, test := range other.tests {
		if j.tests[name] != test {
			return false
		}
	}
	return len(other.tests) > 0
}

// withJudging gives each phase the length of its analysis, and its part in judging the release. It returns the policy even beside an error.
func withJudging(p rollout.Policy, copies []v1alpha1.TemplateCopy) (_ rollout.Policy, err error) {
	known, phases := map[string]judged{"": {}}, make([]judged, len(p.Rules))
	for i, rules := range p.Rules {
		if _, read := known[rules.Analysis]; !read {
			if known[rules.Analysis], err = readAnalysis(TemplatesOf(copies, rules.Analysis)); err != nil {
				return p, err
			}
		}
		phases[i] = known[rules.Analysis]
	}
	p.Rules, p.Judging = slices.Clone(p.Rules), make([]rollout.Judging, len(phases))
	for i, phase := range phases {
		p.Rules[i].MaxDuration = time.Duration(phase.settings.MaxDuration)
		p.Judging[i] = phase.before(phases[i+1:])
		// Testers' requests and mirrored ones are not like those that follow.
		p.Judging[i].Continues = i > 0 && p.Percentages[i-1] > 0 && phases[i-1].covers(phase)
	}
	return p, nil
}

// before leaves to the later phases what they can prove.
func (j judged) before(later []judged) rollout.Judging {
	part := rollout.Judging{MinDuration: time.Duration(j.settings.MinDuration), Stretches: !j.bounded && len(j.tests) > 0}
	for name, test := range j.tests {
		if slices.ContainsFunc(later, func(other judged) bool { return other.tests[name] == test }) {
			part.Deferred = append(part.Deferred, name)
		}
	}
	slices.Sort(part.Deferred)
	part.ClearsOnly = len(part.Deferred) > 0 && len(part.Deferred) == len(j.tests)
	return part
}
