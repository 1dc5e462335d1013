package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// filledInRows say which policy is in force, what the template auto has chosen, and what the app lacks.
func filledInRows(filled v1alpha1.FilledIn) (rows [][]string) {
	if inForce := filled.Policy; inForce != nil {
		text := strings.Join(inForce.Names, ", ")
		if inForce.Generated {
			text += ", for which Haldane created this Canary"
		}
		rows = append(rows, []string{"Policy:", text})
		if inForce.Pending {
			rows = append(rows, []string{"", "a change to the policy applies from the next rollout"})
		}
		if inForce.ObservedBecause != "" {
			rows = append(rows, []string{"", "it enforces, but this app is only observed (" + inForce.ObservedBecause + ")"})
		}
	}
	if fleet.CoverageOf(filled.Auto) > fleet.Nothing {
		rows = append(rows, []string{"Metrics:", "found by auto: " + filled.Auto.Message})
	}
	for _, lack := range filled.Lacks {
		label := "Lacks:"
		if lack.Reason == string(rollout.ReasonSearching) {
			label = "Metrics:"
		}
		rows = append(rows, []string{label, lack.Message})
	}
	return rows
}

// writeSettings lists the fields of a Canary under a policy, each with where it comes from.
func writeSettings(w io.Writer, canary *v1alpha1.Canary) {
	if canary == nil || canary.Status.Policy == nil {
		return
	}
	const longest = 60
	inForce, fields := canary.Status.Policy, policy.FieldsOf(canary.Spec)
	from := maps.Clone(inForce.Fields)
	if defaults := canary.Status.DefaultPercentages; len(defaults) > 0 && from != nil {
		maps.Copy(fields, policy.FieldsOf(v1alpha1.CanarySpec{Percentages: defaults}))
		from["percentages"] = fleet.FromDefault
	}
	if inForce.ObservedBecause != "" && from != nil {
		from["mode"] = "the app (" + inForce.ObservedBecause + ")"
	}
	rows := [][]string{{"FIELD", "VALUE", "FROM"}}
	for _, path := range slices.Sorted(maps.Keys(from)) {
		value := strings.NewReplacer(`"`, "", ",", ", ", `":`, ": ").Replace(fields[path])
		rows = append(rows, []string{path, rollout.ClipTo(value, longest), from[path]})
	}
	section(w, "Settings", rows)
	if len(inForce.Unused) > 0 {
		Say(w, "  Not inherited, since they do not go with the Canary's own fields: %s.", strings.Join(inForce.Unused, ", "))
	}
}
