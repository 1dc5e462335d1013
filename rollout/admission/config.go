package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// guardConfig lets an edit of a tracked ConfigMap through once main's new pods would not read it.
func (w Webhooks) guardConfig(ctx context.Context, request Request) Response {
	stored, update := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(stored.UnmarshalJSON(request.OldObject.Raw), update.UnmarshalJSON(request.Object.Raw)); err != nil {
		return malformed(err)
	}
	warnings := hold.KeepGuard(stored, update)
	if !reflect.DeepEqual(podconfig.Content(stored.Object), podconfig.Content(update.Object)) {
		if err := w.announceEdit(ctx, request, editPatience, hold.GuardedFor(stored)); err != nil {
			return failed(err)
		}
	}
	return Patched(request.Object.Raw, update.Object, warnings...)
}

// setAside copies a Secret or a live ConfigMap that an approved version uses, as it is deleted. It never refuses.
// The other ConfigMaps are on record already.
func (w Webhooks) setAside(ctx context.Context, request Request) Response {
	config := &unstructured.Unstructured{}
	// The request has no name where a whole collection is deleted, as with its namespace.
	if err := json.Unmarshal(request.OldObject.Raw, config); err != nil || request.Name == "" || request.Operation != admissionv1.Delete {
		return Allowed()
	}
	// Whoever deletes a copy wants it gone, as with a leaked Secret. To delete a token revokes it.
	if config.GetLabels()[podconfig.KeptLabel] != "" || config.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		return Allowed()
	}
	ref := podconfig.Ref{Kind: request.Kind.Kind, Name: request.Name}
	users := w.approvedUsers(ctx, request.Namespace, ref)
	if len(users) == 0 {
		return Allowed()
	}
	if request.dryRun() {
		w.Client = client.NewDryRunClient(w.Client)
	}
	return Allowed(deletionWarning(ref, users, w.copyFor(ctx, config, users)))
}

// approvedUsers returns the Deployments whose approved versions use config that is not on record.
func (w Webhooks) approvedUsers(ctx context.Context, namespace string, ref podconfig.Ref) []unstructured.Unstructured {
	managed := &unstructured.UnstructuredList{}
	managed.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
	if w.Client.List(ctx, managed, client.InNamespace(namespace), client.MatchingLabels{hold.Label: hold.Managed}) != nil {
		return nil
	}
	return slices.DeleteFunc(managed.Items, func(d unstructured.Unstructured) bool {
		approval, _ := hold.ReadApproval(d.GetUID(), d.GetAnnotations())
		if ref.Kind == podconfig.ConfigMap && approval.Config.Approved[ref.Name] != "" {
			return true
		}
		approved, _ := status.ReadApproved(ctx, w.Client, &d) // one that cannot be read is empty, and uses nothing
		return !slices.Contains(podconfig.Used(approved.Fields()["spec"]), ref)
	})
}

// copyFor replaces an earlier copy, which may hold older data.
func (w Webhooks) copyFor(ctx context.Context, config *unstructured.Unstructured, users []unstructured.Unstructured) error {
	var owners []metav1.OwnerReference
	var names []string
	for _, deployment := range users {
		owners, names = append(owners, ownedBy(&deployment)), append(names, deployment.GetName())
	}
	kept := podconfig.NewAside(config)
	kept.SetOwnerReferences(owners)
	kept.SetAnnotations(map[string]string{workload.DeploymentAnnotation: strings.Join(names, ",")})
	if err := w.Client.Create(ctx, kept); !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := w.Client.Delete(ctx, kept); client.IgnoreNotFound(err) != nil {
		return err
	}
	// After a dry run's delete, the earlier copy is still there.
	return client.IgnoreAlreadyExists(w.Client.Create(ctx, kept))
}

// deletionWarning says what becomes of deleted config that the users' approved versions need.
func deletionWarning(ref podconfig.Ref, users []unstructured.Unstructured, copyErr error) string {
	needs, aside := fmt.Sprintf("the approved version of Deployment %s still uses %s", users[0].GetName(), ref), podconfig.AsideName(ref.Name)
	movedOn := func(d unstructured.Unstructured) bool {
		return !slices.Contains(podconfig.Used(podconfig.PodOf(d.Object)), ref)
	}
	switch {
	case copyErr != nil:
		return needs + ", and Haldane could not keep it; restore it"
	case slices.ContainsFunc(users, movedOn):
		return fmt.Sprintf("%s, so Haldane keeps it as %s until the new one is promoted; delete that to be rid of it now", needs, aside)
	}
	return fmt.Sprintf("%s; Haldane keeps it as %s, which main reads only if a template that does without it comes within %.0f minutes",
		needs, aside, podconfig.AsidePatience.Minutes())
}
