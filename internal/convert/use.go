package convert

import (
	"maps"
	"reflect"
	"slices"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// standInValue matches no series, so the canary cannot pass until it is replaced.
const standInValue = "CHANGE-ME"

// use is a template as one analysis calls it.
type use struct {
	name string
	// template is nil for one that is built in, or is not among the input.
	template *v1alpha1.AnalysisTemplate
	args     map[string]string
}

func useOf(template *v1alpha1.AnalysisTemplate) use {
	return use{template.Name, template, map[string]string{}}
}

// analysisOf names the templates of a phase, with their arguments. It is nil if there are none.
func (o *object) analysisOf(p *phase) *v1alpha1.PhaseAnalysis {
	var kept []use
	for _, u := range p.uses {
		switch i := slices.IndexFunc(kept, func(other use) bool { return other.name == u.name }); {
		case i >= 0 && maps.Equal(kept[i].args, u.args):
		case i >= 0 && joinArgs(kept[i], u) != nil:
			kept[i].args = joinArgs(kept[i], u)
		case i >= 0:
			p.lostCheck = true
			o.note(Lost, p.at, "a phase runs the template %s only once, so its second set of arguments is left out", u.name)
		case len(kept) == template.MaxPerAnalysis:
			p.lostCheck = true
			o.note(Lost, p.at, "a phase has at most %d templates, so %s is left out", template.MaxPerAnalysis, u.name)
		default:
			kept = append(kept, u)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	analysis := &v1alpha1.PhaseAnalysis{Args: map[string]string{}}
	for _, u := range kept {
		o.standInForArgs(u)
	}
	for _, u := range kept {
		analysis.Templates = append(analysis.Templates, u.name)
		for name, value := range u.args {
			// A bare name reaches every template that declares it.
			if slices.ContainsFunc(kept, func(other use) bool { return other.args[name] != value && other.mayDeclare(name) }) {
				name = u.name + "." + name
			}
			analysis.Args[name] = value
		}
	}
	return analysis
}

func (u use) mayDeclare(name string) bool {
	return u.template == nil || slices.ContainsFunc(u.template.Spec.Args, func(arg v1alpha1.Argument) bool { return arg.Name == name })
}

// standInForArgs gives a value to each argument that a template needs and the input does not settle.
func (o *object) standInForArgs(u use) {
	if u.template == nil {
		return
	}
	for _, arg := range u.template.Spec.Args {
		if _, given := u.args[arg.Name]; !given && arg.Default == nil && arg.Name != deploymentArgument {
			u.args[arg.Name] = standInValue
			o.note(Check, o.root, "the template %s needs a value for %s: replace %s in the analysis's args", u.name, arg.Name, standInValue)
		}
	}
}

func sameAnalysis(a, b *v1alpha1.PhaseAnalysis) bool { return reflect.DeepEqual(a, b) }
