package controller

import (
	"context"

	"go.uber.org/zap"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// caution warns, as a canary starts, of the objects that will take its pods for main's.
func caution(ctx context.Context, a *cluster.App) {
	if scaler := a.Autoscaler(); scaler != nil && scaler.DrivenBy == rollout.ByMemory {
		a.Warn(rollout.Because(rollout.ReasonMemoryAutoscaler, "HorizontalPodAutoscaler %s counts the memory of the canary and control pods as main's, "+
			"so main may scale up during the rollout; the canary and the control keep their initial size", scaler.Name))
	}
	var budgets policyv1.PodDisruptionBudgetList
	if err := a.Client.List(ctx, &budgets, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		a.Host.Log().Warn("could not list PodDisruptionBudgets", zap.Error(err))
	}
	canaryLabels := labels.Merge(a.Wanted().Labels(), labels.Set{workload.GroupLabel: string(rollout.Canary)})
	for _, budget := range budgets.Items {
		if diluted(budget.Spec, canaryLabels) {
			a.Warn(rollout.Because(rollout.ReasonDisruptionBudgetDiluted,
				"PodDisruptionBudget %s counts the canary and control pods toward its minAvailable, so a node drain could evict too many of main's pods; "+
					"use maxUnavailable, or add {key: %s, operator: DoesNotExist} to its selector's matchExpressions", budget.Name, workload.GroupLabel))
		}
	}
}

// diluted is false for the other forms of budget, which grow with the pods that they cover.
func diluted(budget policyv1.PodDisruptionBudgetSpec, canary labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Selector)
	least := budget.MinAvailable
	return err == nil && selector.Matches(canary) && least != nil && least.Type == intstr.Int && least.IntVal > 0
}
