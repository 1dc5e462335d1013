package fleet

import (
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Fact is a line about what is in force, for people. One with no label goes on from the last.
type Fact struct{ Label, Text string }

// Facts say which policy is in force, what the template auto has chosen, and what the app lacks.
func Facts(filled v1alpha1.FilledIn) (facts []Fact) {
	if inForce := filled.Policy; inForce != nil {
		text := strings.Join(inForce.Names, ", ")
		if inForce.Generated {
			text += ", for which Haldane created this Canary"
		}
		facts = append(facts, Fact{"Policy", text})
		if inForce.Pending {
			facts = append(facts, Fact{Text: "the policies have changed, and the change applies from the next rollout"})
		}
		if inForce.ObservedBecause != "" {
			facts = append(facts, Fact{Text: "the policy enforces, but this app is only observed until it meets the requirements"})
		}
		if len(inForce.Unused) > 0 {
			facts = append(facts, Fact{Text: "not inherited, because it cannot be used with the other fields: " + strings.Join(inForce.Unused, ", ")})
		}
	}
	if CoverageOf(filled.Auto) > Nothing {
		facts = append(facts, Fact{"Metrics", "found by auto: " + filled.Auto.Message})
	}
	for _, lack := range filled.Lacks {
		label := "Lacks"
		if lack.Reason == string(rollout.ReasonSearching) {
			label = "Metrics"
		}
		facts = append(facts, Fact{label, lack.Message})
	}
	return facts
}

// Setting is a field in force, with where its value comes from.
type Setting struct{ Field, Value, From string }

// Settings lists those of a Canary under a policy. It takes the Canary with what it inherits.
func Settings(canary *v1alpha1.Canary) (settings []Setting) {
	if canary == nil || canary.Status.Policy == nil {
		return nil
	}
	const longest = 60
	inForce, fields, from := canary.Status.Policy, policy.FieldsOf(canary.Spec), map[string]string{}
	maps.Copy(from, inForce.Fields)
	if defaults := canary.Status.DefaultPercentages; len(defaults) > 0 {
		maps.Copy(fields, policy.FieldsOf(v1alpha1.CanarySpec{Percentages: defaults}))
		from["percentages"] = FromDefault
	}
	if inForce.ObservedBecause != "" {
		from[modeField] = "Haldane, for the reason " + inForce.ObservedBecause
	}
	plain := strings.NewReplacer(`":`, ": ", `\"`, `"`, `"`, "", ",", ", ")
	for _, path := range slices.Sorted(maps.Keys(from)) {
		settings = append(settings, Setting{path, rollout.ClipTo(plain.Replace(fields[path]), longest), from[path]})
	}
	return settings
}
