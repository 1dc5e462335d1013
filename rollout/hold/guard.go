package hold

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ManagedFor lists, with commas, the managed Deployments that depend on a Service or a ConfigMap. Such an object is
// guarded: it has Label too, so that the updates which matter to the hold fail while the daemon is down.
const ManagedFor = "haldane.dev/managed-for"

// GuardedFor names the Deployments that an object is guarded for.
func GuardedFor(object metav1.Object) []string {
	return strings.FieldsFunc(object.GetAnnotations()[ManagedFor], func(r rune) bool { return r == ',' })
}

// Guard returns the values of Label and ManagedFor once an object is, or is no longer, guarded for a Deployment.
// An empty value is to be removed. A bypass lasts until its label is taken off.
func Guard(object metav1.Object, deployment string, wanted bool) (label, managedFor string) {
	names := slices.DeleteFunc(GuardedFor(object), func(name string) bool { return name == deployment })
	if wanted {
		names = append(names, deployment)
	}
	slices.Sort(names)
	switch {
	case object.GetLabels()[Label] == Bypassed:
		label = Bypassed
	case len(names) > 0:
		label = Managed
	}
	return label, strings.Join(names, ",")
}

// KeepGuard gives an update, by anyone but the daemon, the stored object's Label and ManagedFor. It returns what the user should be told.
// The API server lets an authorised bypass through without asking.
func KeepGuard(stored, update metav1.Object) (warnings []string) {
	before, after := stored.GetLabels()[Label], update.GetLabels()[Label]
	switch after {
	case before, "":
	case Bypassed:
		warnings = []string{"Haldane was not bypassed: that needs the RBAC verb bypass on canaries.haldane.dev"}
	default:
		warnings = []string{fmt.Sprintf("the label was not changed, because only Haldane may set it; to bypass Haldane, set %s=%s", Label, Bypassed)}
	}
	update.SetLabels(restore(update.GetLabels(), stored.GetLabels(), Label))
	update.SetAnnotations(restore(update.GetAnnotations(), stored.GetAnnotations(), ManagedFor))
	return warnings
}
