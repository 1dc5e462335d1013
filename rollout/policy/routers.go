package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/alb"
	"github.com/haldane-dev/haldane/rollout/traffic/nginx"
)

// routerLimits refuses the values that one of the routers cannot carry, whatever its routes say.
func (r *canaryReader) routerLimits(path *field.Path, spec *v1alpha1.Traffic, features traffic.Split, percentages []rollout.Percent) {
	if spec.Traefik != nil && features.Mirror%1_00 != 0 {
		r.invalid(path.Child("mirror"), spec.Mirror, "Traefik mirrors only whole percentages; round it, to 1 or more")
	}
	if spec.Nginx != nil {
		for _, refusal := range nginx.Refusals(features) {
			r.invalid(path.Child(refusal.Field), refusal.Value, refusal.Why)
		}
	}
	if i := slices.IndexFunc(percentages, func(p rollout.Percent) bool { return p%alb.Step != 0 }); spec.ALB != nil && i >= 0 {
		r.forbidden(path.Child("alb"), fmt.Sprintf("an ALB's weights go up to 999, which gives steps of %s; round %s to one decimal", alb.Step, percentages[i]))
	}
	routes := traffic.Routes(spec)
	for i, route := range routes {
		same := func(other traffic.Route) bool {
			return other.Router != route.Router && other.String() == route.String()
		}
		if j := slices.IndexFunc(routes[:i], same); j >= 0 {
			r.forbidden(path.Child(route.Router), fmt.Sprintf("%s is also named under %s; name it only under the router that serves it", route, routes[j].Router))
		}
	}
}

// nginxControl leaves the control out where the built-in template ingress-nginx judges. The canary and the control
// share nginx's one canary backend, so its metrics would mix their requests.
func (r *canaryReader) nginxControl(path *field.Path, spec v1alpha1.CanarySpec, settings *Settings) {
	byNginx := func(analysis v1alpha1.PhaseAnalysis) bool {
		return slices.ContainsFunc(analysis.Templates, func(name string) bool { return strings.TrimPrefix(name, template.Auto+"/") == "ingress-nginx" })
	}
	switch {
	case spec.Traffic.Nginx == nil || !slices.ContainsFunc(settings.Analyses, byNginx):
	case spec.ControlUpTo == "":
		settings.Policy.ControlUpTo = 0
	case settings.Policy.ControlUpTo > 0:
		r.invalid(path, spec.ControlUpTo,
			"the template ingress-nginx cannot separate the control's requests from the canary's; set this to 0, or judge by the app's own metrics")
	}
}

func (r *canaryReader) nginxPipeline(path *field.Path, spec *v1alpha1.Traffic) {
	if spec != nil && spec.Nginx != nil {
		r.forbidden(path, "cannot be used with spec.pipeline: nginx has only one canary backend, and no Service selects only the pipeline's canary and control; use another router")
	}
}
