package release

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Validate refuses a Release by which the daemon would write what no user may: its writes pass no hold.
func Validate(r *v1alpha1.Release) (errs field.ErrorList) {
	refuse := func(at *field.Path, bad bool, why string) {
		if bad {
			errs = append(errs, field.Forbidden(at, why+"; create Releases with `haldane release create`"))
		}
	}
	refuse(field.NewPath("metadata", "name"), r.Name != Name(r.Spec.Deployment, r.Spec.Sequence), "must be the Deployment's name, followed by -release- and the sequence number")
	renders := field.NewPath("spec", "renders")
	refuse(renders, len(r.Spec.Renders) == 0 || Template(r.Spec.Renders[len(r.Spec.Renders)-1]) == "", "must end with a render that includes the Deployment")
	for i, render := range r.Spec.Renders {
		at := renders.Index(i)
		refuse(at.Child("deployment"), marked(Decode(render.Deployment)), "must not have Haldane's labels or annotations")
		refuse(at.Child("deployment"), !wellKeyed(Decode(render.Deployment)), "has a label or an annotation whose key is not valid")
		refuse(at.Child("deployment"), Template(render).Annotation(DigestKey) == Placeholder, "must not be marked as a Deployment that is waiting for its first release")
		for j, config := range render.Config {
			hash := config.Copy[strings.LastIndex(config.Copy, "-")+1:]
			refuse(at.Child("config").Index(j), len(validation.IsDNS1123Subdomain(config.Name)) > 0 || config.Copy != CopyName(config.Name, hash), "must name an original and its copy")
		}
		for j, item := range render.Objects {
			at, object := at.Child("objects").Index(j), Decode(&item.Manifest)
			kind := object.GroupVersionKind()
			refuse(at, kind.Version == "" || object.GetName() == "" || len(content.IsPathSegmentName(object.GetName())) > 0 ||
				len(validation.IsDNS1123Label(item.Resource)) > 0, "needs an apiVersion, a resource and a name")
			refuse(at, Governs(object) || marked(object), "must not be a role, a binding or one of Haldane's objects")
			refuse(at, kind.Group == "" && (item.Resource == "secrets" || item.Resource == "configmaps"), "belongs under config")
			refuse(at, kind.Group == "apps" && item.Resource == "deployments" && object.GetName() == r.Spec.Deployment, "belongs under deployment")
		}
	}
	return errs
}

// Governs reports whether an object says who may do what, or how a release is judged. Only its author applies such a one.
func Governs(object *unstructured.Unstructured) bool {
	group := object.GroupVersionKind().Group
	return group == v1alpha1.Group || group == rbacv1.GroupName
}

// marked reports whether an object carries a label or an annotation of Haldane's.
func marked(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(keysOf(object), func(key string) bool { return strings.HasPrefix(key, v1alpha1.Group+"/") })
}

// wellKeyed matters since the daemon puts main's keys into the paths of a JSON patch, where ~1 means a slash.
func wellKeyed(object *unstructured.Unstructured) bool {
	return !slices.ContainsFunc(keysOf(object), func(key string) bool { return len(validation.IsQualifiedName(strings.ToLower(key))) > 0 })
}

func keysOf(object *unstructured.Unstructured) []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(object.GetLabels())), maps.Keys(object.GetAnnotations()))
}
