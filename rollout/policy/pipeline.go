package policy

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// pipeline checks a Canary whose groups a pipeline runs, and returns the prefix of their annotations.
func (r *canaryReader) pipeline(path *field.Path, spec v1alpha1.CanarySpec) (prefix string) {
	prefix = cmp.Or(spec.Pipeline.AnnotationPrefix, v1alpha1.Group)
	if len(validation.IsDNS1123Subdomain(prefix)) > 0 {
		r.invalid(path.Child("pipeline", "annotationPrefix"), prefix, "must be a domain in lower case, with no slash, such as example.com")
	}
	unused := func(path *field.Path, set bool, why string) {
		if set {
			r.forbidden(path, "cannot be used with spec.pipeline, "+why+"; remove one of the two")
		}
	}
	unused(path.Child("percentages"), len(spec.Percentages) > 0, "where the groups' annotations set the percentage")
	unused(path.Child("phases"), len(spec.Phases) > 0, "where the groups' annotations set the percentage")
	unused(path.Child("manifestsOnly"), spec.ManifestsOnly, "where the pipeline applies its own manifests")
	unused(path.Child("jobs"), len(spec.Jobs) > 0, "where the pipeline runs its own jobs")
	unused(path.Child("requireApproval"), spec.RequireApproval, "where the pipeline has its own gates")
	unused(path.Child("schedule"), spec.Schedule != nil, "where the pipeline chooses the time")
	unused(path.Child("analysis"), spec.Analysis != nil, "where the pipeline runs the analysis, for example with `haldane verify`")
	// The API server fills these in, so only another value is known to be meant.
	unused(path.Child("controlUpTo"), cmp.Or(spec.ControlUpTo, "25") != "25", "where the pipeline decides whether a control runs")
	unused(path.Child("gateDeadline"), cmp.Or(spec.GateDeadline, "7d") != "7d", "which has no gates")
	unused(path.Child("overprovision"), spec.Overprovision != nil && !*spec.Overprovision, "where main is never scaled")
	unused(path.Child("progressDeadline"), spec.ProgressDeadline != "", "where each group's progressDeadlineSeconds applies")

	path = path.Child("traffic")
	if len(traffic.Routers(spec.Traffic)) == 0 {
		r.errs = append(r.errs, field.Required(path, "spec.pipeline sets a router's weights; name a route under "+routerFields))
		return prefix
	}
	asked := *spec.Traffic
	const noPreview = "where 0% removes the canary and control pods"
	unused(path.Child("header"), asked.Header != nil, noPreview)
	unused(path.Child("cookie"), asked.Cookie != nil, noPreview)
	unused(path.Child("mirror"), asked.Mirror != "", noPreview)
	unused(path.Child("switch"), asked.Switch, "where the pipeline updates main")
	unused(path.Child("previewService"), asked.PreviewService != "", noPreview)
	asked.Header, asked.Cookie, asked.Mirror = nil, nil, ""
	r.traffic(path, &asked, nil)
	return prefix
}
