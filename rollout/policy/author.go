package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// OnlyForKey is the annotation that admission puts on a template whose author may not promote every Canary of the
// namespace. It lists, with commas, those that named the template and that the author could promote.
const OnlyForKey = "haldane.dev/only-for"

// checkAuthors refuses a template that was written before the Canary named it, by someone who might not steer that.
func (a analyses) checkAuthors(copies []v1alpha1.TemplateCopy) error {
	for _, c := range copies {
		if template.IsChosen(c.Name) {
			continue
		}
		i := slices.IndexFunc(a.sources, func(source TemplateSource) bool { return source(c.Name) != nil })
		if i < 0 {
			continue
		}
		t := a.sources[i](c.Name)
		if t == nil {
			continue // it has just been deleted
		}
		if err := a.checkUnchecked(t, a.sources[i+1:]); err != nil {
			return err
		}
		if allowed, limited := t.Annotations[OnlyForKey]; limited && t.Namespace != "" && !slices.Contains(strings.Split(allowed, ","), a.canary.Name) {
			return fmt.Errorf("analysis.templates: the AnalysisTemplate %s was written by someone who may not have permission to promote this Canary; "+
				"if you have that permission, review the template, and accept it with `kubectl -n %s annotate analysistemplates.haldane.dev %[1]s %[3]s-`", t.Name, t.Namespace, OnlyForKey)
		}
	}
	return nil
}

// checkUnchecked lets a template that no webhook has seen judge only what is observed, and never take another's place.
func (a analyses) checkUnchecked(t *v1alpha1.AnalysisTemplate, later []TemplateSource) error {
	if !t.Unchecked {
		return nil
	}
	if template.BuiltIn(t.Name) != nil || slices.ContainsFunc(later, func(source TemplateSource) bool { return source(t.Name) != nil }) {
		return fmt.Errorf("analysis.templates: the template %s was written while Haldane's webhook was not checking permissions, "+
			"so it cannot override the built-in or cluster template of that name; rename it", t.Name)
	}
	if Observes(a.canary) {
		return nil
	}
	resource := "analysistemplates"
	if t.Namespace == "" {
		resource = "clusteranalysistemplates"
	}
	return fmt.Errorf("analysis.templates: the template %s was written while Haldane's webhook was not checking permissions; review it, and to accept it, run: %s",
		t.Name, CheckCommand(resource, t.Namespace, t.Name))
}

// confine marks the copies that may read only their namespace. No fingerprint covers that.
func (a analyses) confine(copies []v1alpha1.TemplateCopy) {
	for i, c := range copies {
		phase := a.settings.Analyses[slices.IndexFunc(a.settings.Policy.Rules, func(r rollout.Rules) bool { return r.Analysis == c.Analysis })]
		copies[i].Confined = a.canary.Unchecked || len(template.Trusted([]string{c.Name}, CanaryArguments(a.canary, phase), a.sources...)) == 0
	}
}

// Uses reports whether a Canary names a template, in any phase.
func (s Settings) Uses(name string) bool {
	return s.Auto && name == template.Auto || slices.ContainsFunc(s.Analyses, func(a v1alpha1.PhaseAnalysis) bool { return slices.Contains(a.Templates, name) })
}
