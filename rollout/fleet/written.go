package fleet

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// FieldManager owns the fields that the daemon writes.
const FieldManager = "haldane"

// Written is a Canary as its author wrote it.
type Written struct {
	Spec      v1alpha1.CanarySpec
	Unchecked bool
	// Generated says that Haldane created it, and that nobody has applied their own over it.
	Generated bool
	// applied lists the paths in the manifests that kubectl or a server-side apply has sent.
	applied []string
	// owned adds those that any other write has set. The API server counts its defaults among them.
	owned []string
}

// WrittenOf needs the Canary as it is stored, with its managed fields.
func WrittenOf(canary *v1alpha1.Canary) Written {
	w := Written{Spec: canary.Spec, Unchecked: canary.Unchecked}
	w.applied = pathsIn([]byte(canary.Annotations[corev1.LastAppliedConfigAnnotation]), "")
	for _, entry := range canary.ManagedFields {
		if entry.Subresource != "" || entry.Manager == FieldManager || entry.FieldsV1 == nil {
			continue
		}
		if paths := pathsIn(entry.FieldsV1.GetRawBytes(), "f:"); entry.Operation == metav1.ManagedFieldsOperationApply {
			w.applied = append(w.applied, paths...)
		} else {
			w.owned = append(w.owned, paths...)
		}
	}
	w.Generated = canary.Labels[GeneratedLabel] != "" && policy.Bare(canary.Spec) && len(w.applied)+len(w.owned) == 0
	// The rest can be told from the spec, and a fleet's paths would take much memory.
	if len(w.applied)+len(w.owned) > 0 {
		set, stored := policy.FieldsOf(canary.Spec), policy.StoredDefaults()
		w.applied = slices.Clone(slices.DeleteFunc(w.applied, func(path string) bool { return set[path] != stored[path] && set[path] != "" }))
		w.owned = slices.Clone(slices.DeleteFunc(w.owned, func(path string) bool { return set[path] != "" }))
	}
	return w
}

// pathsIn lists the fields of the spec and of its analysis in a manifest, or in managed fields, whose names have a prefix.
func pathsIn(text []byte, prefix string) (paths []string) {
	members := func(text []byte) (found map[string]json.RawMessage) {
		_ = json.Unmarshal(text, &found) // what cannot be read names no field
		return found
	}
	spec := members(members(text)[prefix+"spec"])
	for parent, object := range map[string]map[string]json.RawMessage{"": spec, "analysis.": members(spec[prefix+"analysis"])} {
		for name := range object {
			if name = strings.TrimPrefix(name, prefix); name != "." && name != "analysis" {
				paths = append(paths, parent+name)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

// fields returns those that the author wrote, less the defaults that the first release's CRD added. It added all that
// were missing, so a Canary that lacks any has none of them.
func (w Written) fields() policy.Fields {
	own, stored := policy.FieldsOf(w.Spec), policy.StoredDefaults()
	for path := range stored {
		if own[path] == "" && (w.Spec.Analysis != nil || !strings.HasPrefix(path, "analysis.")) {
			return own
		}
	}
	maps.DeleteFunc(own, func(path, value string) bool { return stored[path] == value && !slices.Contains(w.applied, path) })
	return own
}

// wroteFalse is for a field that a policy sets to true. A decoded spec does not tell false from a field that is left out.
func (w Written) wroteFalse(own policy.Fields, path string) bool {
	return own[path] == "" && (slices.Contains(w.applied, path) || slices.Contains(w.owned, path))
}
