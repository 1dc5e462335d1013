package policy

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Fields is a Canary's spec in the parts that are inherited one by one: its own fields, those of its analysis, and each
// argument. The keys are paths, such as analysis.args.minDuration, and the values are JSON.
type Fields map[string]string

const (
	analysisField = "analysis"
	// ArgumentsPrefix begins the path of each argument.
	ArgumentsPrefix = "analysis.args."
)

// FieldsOf takes a spec apart.
func FieldsOf(spec v1alpha1.CanarySpec) Fields {
	fields := Fields{}
	text, _ := json.Marshal(spec) // it was decoded from JSON
	fields.add("", text)
	return fields
}

func (f Fields) add(prefix string, object []byte) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // FieldsOf has encoded it
	for name, value := range members {
		path := prefix + name
		if (path == analysisField || path+"." == ArgumentsPrefix) && string(value) != "{}" {
			f.add(path+".", value)
		} else {
			f[path] = string(value)
		}
	}
}

// Spec reverses FieldsOf.
func (f Fields) Spec() (spec v1alpha1.CanarySpec) {
	top, analysis, args := map[string]any{}, map[string]any{}, map[string]any{}
	for path, value := range f {
		if name, found := strings.CutPrefix(path, ArgumentsPrefix); found {
			args[name], analysis["args"] = json.RawMessage(value), args
		} else if name, found := strings.CutPrefix(path, analysisField+"."); found {
			analysis[name] = json.RawMessage(value)
		} else {
			top[path] = json.RawMessage(value)
		}
	}
	if len(analysis) > 0 {
		top[analysisField] = analysis
	}
	text, _ := json.Marshal(top) // the values came from a spec
	_ = json.Unmarshal(text, &spec)
	return spec
}

// StoredDefaults are the values that the first release's CRD wrote into every Canary that left them out.
func StoredDefaults() Fields {
	return Fields{
		"overprovision": "true", "podSelectorLabel": `"app"`, "drain": `"5s"`, "gateDeadline": `"7d"`,
		"analysis.onInconclusive": `"hold"`, "analysis.minRequests": "100", "analysis.holdDeadline": `"1d"`, "analysis.noDataDeadline": `"10m"`,
	}
}

// Bare reports whether a spec names its Deployment and nothing more, as that of a policy's Canary does.
func Bare(spec v1alpha1.CanarySpec) bool {
	spec.Deployment = ""
	return reflect.ValueOf(spec).IsZero()
}

// Effective returns the Canary with what its status says that it inherits. Whoever reads a Canary from the cluster reads
// it through this, and never writes the result back but for its status. The argument is not changed.
func Effective(canary *v1alpha1.Canary) *v1alpha1.Canary {
	if canary == nil || canary.Status.Policy == nil {
		return canary
	}
	merged, inForce := *canary, canary.Status.Policy
	if Bare(canary.Spec) {
		merged.Spec = inForce.Inherited
		merged.Spec.Deployment = canary.Spec.Deployment
		// Its author is the policy's, and an unchecked policy gives no other mode than observe.
		merged.Unchecked = canary.Unchecked && !inForce.Generated
		return &merged
	}
	inherited, own, stored := FieldsOf(inForce.Inherited), FieldsOf(canary.Spec), StoredDefaults()
	maps.DeleteFunc(own, func(path, value string) bool { return inherited[path] != "" && stored[path] == value })
	maps.Copy(inherited, own)
	merged.Spec = inherited.Spec()
	return &merged
}

// AllEffective replaces each of a list by its [Effective] form.
func AllEffective(canaries []v1alpha1.Canary) []v1alpha1.Canary {
	for i := range canaries {
		canaries[i] = *Effective(&canaries[i])
	}
	return canaries
}
