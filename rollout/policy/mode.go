package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Observes reports whether a Canary only judges releases: because it says so, or because its author's rights were never checked.
func Observes(canary *v1alpha1.Canary) bool {
	return canary.Spec.Mode == v1alpha1.ModeObserve || canary.Unchecked
}

func (r *canaryReader) mode(path *field.Path, mode v1alpha1.Mode) {
	if choices := []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeObserve}; mode != "" && !slices.Contains(choices, mode) {
		r.errs = append(r.errs, field.NotSupported(path, mode, choices))
	}
}

// CheckCommand returns the command that has admission check an unchecked object again, with the rights of whoever runs it.
func CheckCommand(resource, namespace, name string) string {
	if namespace != "" {
		namespace = "-n " + namespace
	}
	return strings.Join(strings.Fields(fmt.Sprintf(`kubectl patch %s.%s %s %s --type=merge -p '{"unchecked":null}'`, resource, v1alpha1.Group, name, namespace)), " ")
}
