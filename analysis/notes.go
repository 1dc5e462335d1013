package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// notes is what a run keeps to explain itself. None of it bears on a verdict.
type notes struct {
	// hadData tells, for each metric, which groups had data in the last step.
	hadData [][roles]bool
	// averaged shows, for each gauge, the series of a canary pod that has several.
	averaged []string
}

func (n *notes) seeStep(step judge.Step, metrics []judge.Metric) {
	for i, o := range step {
		for as, samples := range o.Groups() {
			n.hadData[i][as] = slices.ContainsFunc(samples, func(s judge.Sample) bool { return s.Unusable(metrics[i].Kind) == "" })
		}
	}
}

// seeGauges looks at the first pod of each gauge in a step's readings, which are still in the order of their series.
func (n *notes) seeGauges(readings []reading) {
	latest := map[int][]reading{}
	for _, r := range readings {
		if r.feed.part != levelPart {
			continue
		}
		switch parts := latest[r.feed.metric]; {
		case len(parts) > 0 && parts[len(parts)-1].series == r.series:
			parts[len(parts)-1] = r
		case len(parts) == 0 || parts[0].series.Pod == r.series.Pod:
			latest[r.feed.metric] = append(parts, r)
		}
	}
	for metric, parts := range latest {
		n.averaged[metric] = ""
		if len(parts) > 1 {
			n.averaged[metric] = describeParts(parts)
		}
	}
}

// describeParts shows each series' value, by the labels that set it apart.
func describeParts(parts []reading) string {
	const most = 6
	var shown []string
	for _, part := range parts[:min(len(parts), most)] {
		var own []providers.Matcher
		for _, label := range slices.Sorted(maps.Keys(part.series.Labels)) {
			value := part.series.Labels[label]
			if slices.ContainsFunc(parts, func(other reading) bool { return other.series.Labels[label] != value }) {
				own = append(own, providers.Matcher{Label: label, Operator: providers.Equal, Value: value})
			}
		}
		shown = append(shown, fmt.Sprintf("%.100s is %.4g", describeMatchers(own), part.Value))
	}
	if len(parts) > most {
		shown = append(shown, "…")
	}
	return fmt.Sprintf("the %d series of each pod are averaged (in %s, %s); to add them up instead, write sum(...)",
		len(parts), parts[0].series.Pod, strings.Join(shown, ", "))
}

func describeMatchers(matchers []providers.Matcher) string {
	texts := make([]string, len(matchers))
	for i, m := range matchers {
		texts[i] = fmt.Sprintf("%s%s%q", m.Label, m.Operator, m.Value)
	}
	return "{" + strings.Join(texts, ",") + "}"
}

func (r *Run) warnings() []string {
	var warnings []string
	for f := range r.feeds(canary) {
		name := r.plan.origins[f.metric].spec.Name
		if absence := r.absence(f); absence != "" {
			warnings = append(warnings, name+": "+absence)
		}
		if r.details[f.metric] == sumsByPod && f.part != eventsPart && len(f.routing.choices) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: routes are not compared one by one, because the pods have too many routes; if a "+
				"label contains raw URL paths, export the route's pattern instead", name))
		}
		if averaged := r.notes.averaged[f.metric]; averaged != "" {
			warnings = append(warnings, name+": "+averaged)
		}
	}
	if r.survey.note != "" {
		warnings = append(warnings, r.survey.note)
	}
	return warnings
}
