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
		deployments, advice := w.toPin(ctx, request, update)
		if err := w.announceEdit(ctx, request, editPatience, deployments); err != nil {
			return failed(err)
		}
		warnings = append(warnings, advice...)
	}
	return Patched(request.Object.Raw, update.Object, warnings...)
}

// watchConfig is told of config that is about to be created or deleted. It never refuses.
func (w Webhooks) watchConfig(ctx context.Context, request Request) Response {
	// The request has no name where a whole collection is deleted, as with its namespace.
	if request.Name == "" || request.Operation == admissionv1.Update {
		return Allowed()
	}
	managed := &unstructured.UnstructuredList{}
	managed.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
	if w.Client.List(ctx, managed, client.InNamespace(request.Namespace), client.MatchingLabels{hold.Label: hold.Managed}) != nil {
		return Allowed()
	}
	var tracking []string
	others := slices.DeleteFunc(managed.Items, func(d unstructured.Unstructured) bool {
		approval, _ := hold.ReadApproval(d.GetUID(), d.GetAnnotations())
		tracks := request.Kind.Kind == podconfig.ConfigMap && approval.Config.Approved[request.Name] != ""
		if tracks {
			tracking = append(tracking, d.GetName())
		}
		return tracks
	})
	w.endRotation(ctx, request, others)
	keptFor, warnings := w.setAside(ctx, request, others)
	_ = w.announceEdit(ctx, request, briefPatience, append(tracking, keptFor...)) // the controller catches up, and replaces a pod that came too soon
	return Allowed(warnings...)
}

// setAside copies a Secret, a ServiceAccount or a live ConfigMap that an approved version uses, as it is deleted.
// The other ConfigMaps are on record already.
func (w Webhooks) setAside(ctx context.Context, request Request, managed []unstructured.Unstructured) (keptFor, warnings []string) {
	config := &unstructured.Unstructured{}
	if request.Operation != admissionv1.Delete || json.Unmarshal(request.OldObject.Raw, config) != nil {
		return nil, nil
	}
	// Whoever deletes a copy wants it gone, as with a leaked Secret. To delete a token revokes it.
	if config.GetLabels()[podconfig.KeptLabel] != "" || config.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		return nil, nil
	}
	ref := podconfig.Ref{Kind: request.Kind.Kind, Name: request.Name}
	uses := func(pod any) bool {
		return slices.Contains(podconfig.Used(pod), ref) || (pullsImages(config) && slices.Contains(w.accountsPullSecrets(ctx, request.Namespace, pod), ref))
	}
	users := slices.DeleteFunc(managed, func(d unstructured.Unstructured) bool {
		approved, _ := status.ReadApproved(ctx, w.Client, &d) // one that cannot be read is empty, and uses nothing
		return !uses(approved.Fields()["spec"])
	})
	if len(users) == 0 {
		return nil, nil
	}
	if request.dryRun() {
		w.Client = client.NewDryRunClient(w.Client)
	}
	keptFor, err := w.copyFor(ctx, config, users)
	if err != nil {
		keptFor = nil
	}
	return keptFor, []string{deletionWarning(ref, users, uses, err)}
}

func pullsImages(config *unstructured.Unstructured) bool {
	return config.Object["type"] == string(corev1.SecretTypeDockerConfigJson) || config.Object["type"] == string(corev1.SecretTypeDockercfg)
}

// accountsPullSecrets lists those of the pod's ServiceAccount, which may have been pruned first.
func (w Webhooks) accountsPullSecrets(ctx context.Context, namespace string, pod any) []podconfig.Ref {
	fields, _ := pod.(map[string]any)
	name, _ := fields["serviceAccountName"].(string)
	if name == "" {
		return nil
	}
	for _, name := range []string{name, podconfig.AsideName(name)} {
		account := &unstructured.Unstructured{}
		account.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(podconfig.ServiceAccount))
		if w.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, account) == nil {
			return podconfig.PullSecretsOf(account.Object)
		}
	}
	return nil
}

// copyFor replaces an earlier copy, which may hold older data. It returns the names of the users.
func (w Webhooks) copyFor(ctx context.Context, config *unstructured.Unstructured, users []unstructured.Unstructured) (names []string, _ error) {
	var owners []metav1.OwnerReference
	for _, deployment := range users {
		owners, names = append(owners, ownedBy(&deployment)), append(names, deployment.GetName())
	}
	kept := podconfig.NewAside(config)
	kept.SetOwnerReferences(owners)
	kept.SetAnnotations(map[string]string{workload.DeploymentAnnotation: strings.Join(names, ",")})
	if err := w.Client.Create(ctx, kept); !apierrors.IsAlreadyExists(err) {
		return names, err
	}
	if err := w.Client.Delete(ctx, kept); client.IgnoreNotFound(err) != nil {
		return names, err
	}
	// After a dry run's delete, the earlier copy is still there.
	return names, client.IgnoreAlreadyExists(w.Client.Create(ctx, kept))
}

// deletionWarning says what becomes of deleted config that the users' approved versions need.
func deletionWarning(ref podconfig.Ref, users []unstructured.Unstructured, uses func(pod any) bool, copyErr error) string {
	needs, aside := fmt.Sprintf("the approved version of Deployment %s still uses %s", users[0].GetName(), ref), podconfig.AsideName(ref.Name)
	movedOn := func(d unstructured.Unstructured) bool { return !uses(podconfig.PodOf(d.Object)) }
	switch {
	case copyErr != nil:
		return needs + ", and Haldane could not keep a copy; restore it"
	case ref.Kind == podconfig.ServiceAccount:
		return fmt.Sprintf("%s; while a new pod template that does not use it is held, main's new pods run as %s, which has no roles and no cloud identity", needs, aside)
	case slices.ContainsFunc(users, movedOn):
		return fmt.Sprintf("%s, so Haldane keeps a copy named %s until the new version is promoted; to remove it now, delete that copy", needs, aside)
	}
	return fmt.Sprintf("%s; Haldane keeps a copy named %s, but main continues to use that copy only if you apply a pod template that does not need the original within %.0f minutes",
		needs, aside, podconfig.AsidePatience.Minutes())
}
