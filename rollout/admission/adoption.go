package admission

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// holdUnadopted holds a template that arrives after its Deployment's Canary or policy, but before the controller has seen that.
func (w Webhooks) holdUnadopted(ctx context.Context, request Request) Response {
	stored, update, asked, err := deployments(request)
	if err != nil {
		return malformed(err)
	}
	if !hold.AwaitsAdoption(stored, update) || !hasRun(request.OldObject.Raw) {
		return Allowed()
	}
	var coming appsv1.Deployment
	if err := json.Unmarshal(request.Object.Raw, &coming); err != nil {
		return malformed(err)
	}
	canaries, err := w.comingCanaries(ctx, &coming)
	if err != nil {
		// This is asked about every Deployment in the cluster, and must not stop those that have no Canary.
		return Allowed()
	}
	if !slices.ContainsFunc(canaries, adopts) {
		return Allowed()
	}
	warning := hold.HoldForAdoption(update)
	return Patched(asked, update.Object, warning)
}

// hasRun reports whether Kubernetes has made a ReplicaSet for the Deployment. Before that there is nothing to protect.
func hasRun(deployment []byte) bool {
	var parts struct {
		Metadata struct {
			Annotations struct {
				Revision string `json:"deployment.kubernetes.io/revision"`
			} `json:"annotations"`
		} `json:"metadata"`
		Status struct {
			Replicas int `json:"replicas"`
		} `json:"status"`
	}
	return json.Unmarshal(deployment, &parts) == nil && (parts.Metadata.Annotations.Revision != "" || parts.Status.Replicas > 0)
}

func adopts(canary v1alpha1.Canary) bool {
	_, errs := policy.ReadCanary(&canary)
	return len(errs) == 0 && canary.Spec.Pipeline == nil && !policy.Observes(&canary) && canary.DeletionTimestamp == nil
}
