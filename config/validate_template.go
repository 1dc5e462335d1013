package config

import (
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// ValidTemplates returns the files' templates, or what is wrong with them. It checks no object of another kind.
func (m *Manifests) ValidTemplates() ([]v1alpha1.AnalysisTemplate, []Fault) {
	v := &reviewer{Review: Review{Errors: slices.Clone(m.unreadable)}}
	var templates []v1alpha1.AnalysisTemplate
	for _, template := range m.Templates {
		v.check(template.origin, &template.Object.ObjectMeta, ValidateTemplate(template.Object))
		templates = append(templates, *template.Object)
	}
	if len(v.Errors) > 0 {
		return nil, inOrder(v.Errors)
	}
	return templates, nil
}

// templateIndex finds the files' templates as the daemon would: in the namespace first.
type templateIndex struct {
	namespaced, clusterWide index[v1alpha1.AnalysisTemplate]
}

func indexTemplates(templates []Manifest[v1alpha1.AnalysisTemplate]) templateIndex {
	x := templateIndex{index[v1alpha1.AnalysisTemplate]{}, index[v1alpha1.AnalysisTemplate]{}}
	for _, template := range templates {
		if template.kind == clusterTemplateKind {
			template.namespace = ""
			x.clusterWide.add(template.name, template)
		} else {
			x.namespaced.add(template.name, template)
		}
	}
	return x
}

func (x templateIndex) find(from origin, name string) (Manifest[v1alpha1.AnalysisTemplate], bool) {
	if template, found := x.namespaced.find(from, name); found {
		return template, true
	}
	return x.clusterWide.find(from, name)
}

// checkTemplates fills in and combines a Canary's templates, as far as they are known. What goes wrong only with
// a built-in one is a warning: the cluster may hold another of that name.
func (v *reviewer) checkTemplates(canary Manifest[v1alpha1.Canary], analysis v1alpha1.PhaseAnalysis, path string) {
	if len(analysis.Templates) > maxTemplates {
		return
	}
	names := slices.Compact(slices.Sorted(slices.Values(analysis.Templates)))
	var written, builtIn []v1alpha1.AnalysisTemplate
	for _, name := range names {
		if template, found := v.templates.find(canary.origin, name); found {
			if len(template.faults)+len(ValidateTemplate(template.Object)) == 0 {
				written = append(written, *template.Object)
			}
		} else if template := BuiltIn(name); template != nil {
			builtIn = append(builtIn, *template)
			if name == "traefik" && canary.Object.Spec.Traffic == nil {
				v.Warnings = append(v.Warnings, canary.fault("spec.analysis.templates",
					"the built-in traefik compares the groups' Services, which exist only with a router: set spec.traffic, or use http"))
			}
		}
	}
	try := func(templates []v1alpha1.AnalysisTemplate) error {
		if len(templates) == 0 {
			return nil
		}
		args := CanaryArguments(canary.Object, analysis)
		if len(templates) < len(names) {
			args.Given = declaredBy(templates, args.Given)
		}
		bound, err := Bind(templates, args)
		if err != nil {
			return err
		}
		return v.combine(bound)
	}
	if err := try(written); err != nil {
		v.Errors = append(v.Errors, canary.fault(path, "%v", err))
	} else if err := try(slices.Concat(written, builtIn)); err != nil {
		v.Warnings = append(v.Warnings, canary.fault(path, "with the built-in templates: %v", err))
	}
}

// declaredBy leaves out the values that may be meant for other templates.
func declaredBy(templates []v1alpha1.AnalysisTemplate, given map[string]string) map[string]string {
	plain, scoped := declaredNames(templates)
	given = maps.Clone(given)
	maps.DeleteFunc(given, func(name, _ string) bool { return !plain[name] && !scoped[name] })
	return given
}
