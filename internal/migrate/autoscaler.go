package migrate

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kedaPause holds a ScaledObject's target at a number of replicas. Flagger sets it to 0 between releases.
const kedaPause = "autoscaling.keda.sh/paused-replicas"

// autoscaler is the one that the Deployment keeps, with the limits under which the app ran.
type autoscaler struct {
	Ref    ref    `json:"ref"`
	Min    *int64 `json:"min,omitempty"`
	Max    *int64 `json:"max,omitempty"`
	Paused string `json:"paused,omitempty"`
}

// limitsOf names the fields that hold an autoscaler's least and most replicas.
func limitsOf(o *object) (least, most string) {
	if kindOf(o) == kindScaledObject {
		return "minReplicaCount", "maxReplicaCount"
	}
	return "minReplicas", "maxReplicas"
}

// autoscalerOf passes over the HPA that KEDA makes for a ScaledObject.
func (p *planner) autoscalerOf(target ref) *object {
	return first(p.all(kindScaledObject, kindHPA), func(o *object) bool {
		kedas := slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "ScaledObject" })
		return !kedas && text(o, "spec.scaleTargetRef.name") == target.Name &&
			cmp.Or(text(o, "spec.scaleTargetRef.kind"), "Deployment") == target.Kind.groupKind().Kind
	})
}

func (p *planner) surveyAutoscalers() {
	live, own := p.autoscalerOf(p.Old), p.autoscalerOf(ref{Kind: kindDeployment, Name: p.Deployment})
	if slices.Contains(p.unread, kindScaledObject) && (live != nil || own != nil || slices.ContainsFunc(p.all(kindHPA), p.scalesOld)) {
		p.refuse("Ask for that permission.", "You do not have permission to list KEDA's ScaledObjects, and one of them might scale the app.")
	}
	if live != nil && own != nil {
		p.leave(live)
	}
	if live, own = cmp.Or(live, own), cmp.Or(own, live); own == nil {
		return
	}
	limit := func(field string) *int64 {
		if n, set := at[any](live.Object, "spec."+field).(int64); set {
			return &n
		}
		return nil
	}
	least, most := limitsOf(live)
	p.Autoscaler = &autoscaler{refOf(own), limit(least), limit(most), live.GetAnnotations()[kedaPause]}
	if at[any](p.peer.Object, "spec.autoscalerRef.primaryScalerQueries") != nil {
		p.note(refOf(own), "it now scales the live pods by its own queries, and not by Flagger's primaryScalerQueries")
	}
}

func (p *planner) scalesOld(o *object) bool { return text(o, "spec.scaleTargetRef.name") == p.Old.Name }

// holdAutoscaler keeps it from taking away the Deployment's pods, which are idle until the traffic moves.
func (p *planner) holdAutoscaler(replicas int64) {
	if p.Autoscaler == nil {
		return
	}
	p.edit(p.find(p.Autoscaler.Ref), func(o *object) {
		if p.scalesOld(o) && (p.Old.Kind != kindRollout || text(o, "spec.scaleTargetRef.kind") == "Rollout") {
			for field, value := range map[string]string{"apiVersion": "apps/v1", "kind": "Deployment", "name": p.Deployment} {
				put(o, value, "spec", "scaleTargetRef", field)
			}
		}
		if kindOf(o) == kindScaledObject {
			annotate(o, kedaPause, fmt.Sprint(max(replicas, replicasOf(p.deployment()))))
		} else {
			put(o, max(replicas, at[int64](o.Object, "spec.minReplicas"), 1), "spec", "minReplicas")
			put(o, max(replicas, at[int64](o.Object, "spec.maxReplicas")), "spec", "maxReplicas")
		}
		annotate(o, marker, "true")
	}, "Make %s keep the Deployment at %d replicas or more during the move.", p.Autoscaler.Ref, replicas)
}

func (p *planner) releaseAutoscaler() {
	a := p.Autoscaler
	if a == nil || p.find(a.Ref) == nil || p.find(a.Ref).GetAnnotations()[marker] == "" {
		return
	}
	p.edit(p.find(a.Ref), func(o *object) {
		least, most := limitsOf(o)
		if put(o, nil, "spec", least); a.Min != nil {
			put(o, *a.Min, "spec", least)
		}
		if a.Max != nil {
			put(o, *a.Max, "spec", most)
		}
		if annotate(o, kedaPause, nil); a.Paused != "" {
			annotate(o, kedaPause, a.Paused)
		}
		annotate(o, marker, nil)
	}, "Let %s scale the Deployment within the limits that the app had.", a.Ref)
}
