package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

func invalid(request Request, errs field.ErrorList) Response {
	return Refused(apierrors.NewInvalid(schema.GroupKind{Group: v1alpha1.Group, Kind: request.Kind.Kind}, request.Name, errs).Status())
}

func checkTemplate(_ context.Context, request Request, named v1alpha1.AnalysisTemplate) Response {
	if errs := template.Validate(&named); len(errs) > 0 {
		return invalid(request, errs)
	}
	return Allowed()
}

func checkSchedule(_ context.Context, request Request, schedule v1alpha1.ClusterSchedule) Response {
	if _, errs := policy.ReadClusterSchedule(&schedule); len(errs) > 0 {
		return invalid(request, errs)
	}
	return Allowed()
}

// checkCanary refuses an invalid Canary, or one whose author lacks a right. A fault in the objects around it
// is only a warning, since the chart that is being applied may change them next.
func (w Webhooks) checkCanary(ctx context.Context, request Request, canary v1alpha1.Canary) Response {
	// It must be valid by itself, so that deleting a policy never breaks it.
	canary.Status = v1alpha1.CanaryStatus{}
	if _, errs := policy.ReadCanary(&canary); len(errs) > 0 {
		return invalid(request, errs)
	}
	if len(canary.Spec.Deployment) > record.LongestName {
		// Such a Canary could hold nothing.
		return invalid(request, field.ErrorList{field.TooLong(field.NewPath("spec", "deployment"), "", record.LongestName)})
	}
	lacking, err := w.authorLacks(ctx, request, canaryRights(canary.Spec))
	if err != nil {
		return failed(err)
	}
	if len(lacking) > 0 {
		return Denied(fmt.Sprintf("Haldane acts on behalf of a Canary's author, and %s may not %s; "+
			"ask for these permissions, or have someone who has them apply it", request.UserInfo.Username, strings.Join(lacking, ", ")))
	}
	if request.Operation == admissionv1.Create {
		others, err := w.storedCanariesOf(ctx, request.Namespace, canary.Spec.Deployment)
		if err != nil {
			return failed(err)
		}
		for _, other := range others {
			// One that a policy has created makes way.
			if other.Name != canary.Name && !generated(other) {
				return invalid(request, field.ErrorList{field.Invalid(field.NewPath("spec", "deployment"), canary.Spec.Deployment,
					"Canary "+other.Name+" already manages this Deployment; edit that one, or delete it first")})
			}
		}
	}
	// A Deployment that cannot be read gets no advice: the Canary's status will say why.
	var deployment appsv1.Deployment
	if err := w.Client.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: canary.Spec.Deployment}, &deployment); err != nil {
		return Allowed()
	}
	return Allowed(advice(w.completed(ctx, &canary, &deployment), &deployment)...)
}

// canariesOf lists those that name a Deployment, with what they inherit.
func (w Webhooks) canariesOf(ctx context.Context, namespace, deployment string) ([]v1alpha1.Canary, error) {
	canaries, err := w.storedCanariesOf(ctx, namespace, deployment)
	return policy.AllEffective(canaries), err
}

func (w Webhooks) storedCanariesOf(ctx context.Context, namespace, deployment string) ([]v1alpha1.Canary, error) {
	var canaries v1alpha1.CanaryList
	err := w.Client.List(ctx, &canaries, client.InNamespace(namespace), client.MatchingFields{"spec.deployment": deployment})
	return canaries.Items, err
}

// advice warns of what does not fit between a Canary and its Deployment.
func advice(canary *v1alpha1.Canary, deployment *appsv1.Deployment) []string {
	settings, _ := policy.ReadCanary(canary)
	warnings := policy.Undrained(settings.Policy, &deployment.Spec.Template.Spec)
	for _, misfit := range policy.Misfits(canary, settings, policy.Workload{Deployment: &deployment.Spec}) {
		warnings = append(warnings, misfit.Message)
	}
	if size, err := policy.SizeOf(deployment.Spec.Strategy, int(ptr.Deref(deployment.Spec.Replicas, 1))); err == nil {
		warnings = append(warnings, policy.Cautions(settings.Policy, size)...)
	}
	return warnings
}

func adviseRemoval(_ context.Context, request Request) Response {
	var canary v1alpha1.Canary
	switch err := json.Unmarshal(request.OldObject.Raw, &canary); {
	case err == nil && canary.Status.Policy != nil:
		return Allowed(fmt.Sprintf("%s %s will create a new Canary for Deployment %s; to opt out, run: kubectl -n %s annotate deployment %[3]s %[5]s=false",
			fleet.Kind, strings.Join(canary.Status.Policy.Names, ", "), canary.Spec.Deployment, canary.Namespace, fleet.OptOutKey))
	case err != nil || canary.Status.Revision == canary.Status.Approved || canary.Status.State == v1alpha1.StateObserving:
		return Allowed()
	}
	return Allowed(fmt.Sprintf(
		"revision %s of Deployment %s is not approved: its canary will be removed, and the revision stays held until the pod template changes",
		canary.Status.Revision, canary.Spec.Deployment))
}
