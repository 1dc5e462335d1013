package auto

import (
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Candidates names the built-in templates that may be chosen.
func Candidates() []string {
	return []string{"http", "spring", "grpc", "istio", "istio-ambient", "linkerd", "traefik", "ingress-nginx", Resources}
}

// Resources is the template of last resort, which counts no requests.
const Resources = "resources"

// Expand puts the chosen templates in place of auto, less those that the analysis names itself. Its arguments win over
// those that were found. One that is meant for a template which was not chosen is dropped, so that one list can serve a fleet.
func Expand(analysis v1alpha1.PhaseAnalysis, chosen []v1alpha1.ChosenTemplate) v1alpha1.PhaseAnalysis {
	at := slices.Index(analysis.Templates, template.Auto)
	if at < 0 {
		return analysis
	}
	others := slices.Delete(slices.Clone(analysis.Templates), at, at+1)
	args := map[string]string{}
	for key, value := range analysis.Args {
		if !forAutoAlone(key, others) {
			args[key] = value
		}
	}
	var names []string
	for _, c := range chosen {
		if slices.Contains(others, c.Name) {
			continue
		}
		name, own := template.ChosenName(c), maps.Clone(c.Args)
		if own == nil {
			own = map[string]string{}
		}
		// From the widest scope to the narrowest.
		for _, scope := range []string{"", template.Auto + ".", c.Name + "."} {
			for key, value := range analysis.Args {
				if argument, found := strings.CutPrefix(key, scope); found && template.BuiltInDeclares(c.Name, argument) {
					own[argument] = value
				}
			}
		}
		for argument, value := range own {
			args[name+"."+argument] = value
		}
		names = append(names, name)
	}
	if len(args) == 0 || len(names)+len(others) == 0 {
		args = nil
	}
	return v1alpha1.PhaseAnalysis{Templates: slices.Insert(others, at, names...), Args: args}
}

// forAutoAlone reports whether an argument is one of a candidate's, and can be meant for none of the other templates.
func forAutoAlone(key string, others []string) bool {
	scope, argument, scoped := strings.Cut(key, ".")
	switch {
	case !scoped:
		scope, argument = template.Auto, key
		if len(others) > 0 {
			return false
		}
	case slices.Contains(others, scope):
		return false
	}
	return slices.ContainsFunc(Candidates(), func(name string) bool {
		return (scope == template.Auto || scope == name) && template.BuiltInDeclares(name, argument)
	})
}
