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
		i := slices.IndexFunc(a.sources, func(source TemplateSource) bool { return source(c.Name) != nil })
		if i < 0 {
			continue
		}
		t := a.sources[i](c.Name)
		if t == nil {
			continue // it has just been deleted
		}
		if allowed, limited := t.Annotations[OnlyForKey]; limited && t.Namespace != "" && !slices.Contains(strings.Split(allowed, ","), a.canary.Name) {
			return fmt.Errorf("analysis.templates: the AnalysisTemplate %s was written by someone who is not known to have the right to promote this Canary; "+
				"if you have it, read the template, and accept it with `kubectl -n %s annotate analysistemplates.haldane.dev %[1]s %[3]s-`", t.Name, t.Namespace, OnlyForKey)
		}
	}
	return nil
}

// confine marks the copies that may read only their namespace. No fingerprint covers that.
func (a analyses) confine(copies []v1alpha1.TemplateCopy) {
	for i, c := range copies {
		phase := a.settings.Analyses[slices.IndexFunc(a.settings.Policy.Rules, func(r rollout.Rules) bool { return r.Analysis == c.Analysis })]
		copies[i].Confined = len(template.Trusted([]string{c.Name}, CanaryArguments(a.canary, phase), a.sources...)) == 0
	}
}

// Uses reports whether a Canary names a template, in any phase.
func (s Settings) Uses(name string) bool {
	return slices.ContainsFunc(s.Analyses, func(a v1alpha1.PhaseAnalysis) bool { return slices.Contains(a.Templates, name) })
}
