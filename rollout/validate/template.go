package validate

import (
	"slices"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// templateIndex finds the files' templates as the daemon would: in the namespace first.
type templateIndex struct {
	namespaced, clusterWide index[v1alpha1.AnalysisTemplate]
}

func indexTemplates(templates []config.Manifest[v1alpha1.AnalysisTemplate]) templateIndex {
	x := templateIndex{index[v1alpha1.AnalysisTemplate]{}, index[v1alpha1.AnalysisTemplate]{}}
	for _, written := range templates {
		if written.Kind == config.ClusterTemplateKind {
			written.Namespace = ""
			x.clusterWide.add(written.Name, written)
		} else {
			x.namespaced.add(written.Name, written)
		}
	}
	return x
}

func (x templateIndex) find(from config.Origin, name string) (config.Manifest[v1alpha1.AnalysisTemplate], bool) {
	if own, found := x.namespaced.find(from, name); found {
		return own, true
	}
	return x.clusterWide.find(from, name)
}

// checkTemplates fills in and combines a Canary's templates, as far as they are known. What goes wrong only with
// a built-in one is a warning: the cluster may hold another of that name.
func (v *reviewer) checkTemplates(canary config.Manifest[v1alpha1.Canary], analysis v1alpha1.PhaseAnalysis, path string) {
	if len(analysis.Templates) > template.MaxPerAnalysis {
		return
	}
	if _, own := v.templates.find(canary.Origin, template.Auto); !own && slices.Contains(analysis.Templates, template.Auto) {
		// Each app gets its own choice, and the arguments must suit any.
		for _, name := range auto.Candidates() {
			before := len(v.Errors) + len(v.Warnings)
			if v.checkTemplates(canary, auto.Expand(analysis, []v1alpha1.ChosenTemplate{{Name: name}}), path); len(v.Errors)+len(v.Warnings) > before {
				break
			}
		}
		return
	}
	names := slices.Compact(slices.Sorted(slices.Values(analysis.Templates)))
	var written, builtIn []v1alpha1.AnalysisTemplate
	for _, name := range names {
		if own, found := v.templates.find(canary.Origin, name); found {
			if len(own.Faults)+len(template.Validate(own.Object)) == 0 {
				written = append(written, *own.Object)
			}
		} else if shipped := template.BuiltIn(name); shipped != nil {
			builtIn = append(builtIn, *shipped)
			if name == "traefik" && len(traffic.Routers(canary.Object.Spec.Traffic)) == 0 {
				v.Warnings = append(v.Warnings, canary.Fault("spec.analysis.templates",
					"the built-in template traefik compares the groups' Services, which exist only with a router: set spec.traffic, or use http"))
			}
			if spec := canary.Object.Spec.Traffic; name == "ingress-nginx" && (spec == nil || spec.Nginx == nil) {
				v.Warnings = append(v.Warnings, canary.Fault("spec.analysis.templates",
					"the built-in template ingress-nginx reads the requests of a canary Ingress, which exists only with spec.traffic.nginx: set that, or use http"))
			}
		}
	}
	try := func(templates []v1alpha1.AnalysisTemplate) error {
		if len(templates) == 0 {
			return nil
		}
		args := policy.CanaryArguments(canary.Object, analysis)
		if len(templates) < len(names) {
			args.Given = template.DeclaredBy(templates, args.Given)
		}
		bound, err := template.Bind(templates, args)
		if err != nil {
			return err
		}
		return selection.CheckTogether(bound)
	}
	if err := try(written); err != nil {
		v.Errors = append(v.Errors, canary.Fault(path, "%v", err))
	} else if err := try(slices.Concat(written, builtIn)); err != nil {
		v.Warnings = append(v.Warnings, canary.Fault(path, "with the built-in templates: %v", err))
	}
}
