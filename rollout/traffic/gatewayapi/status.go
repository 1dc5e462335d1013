package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// status is the worst that a parent says. Gateways leave entries behind, so only present parents count.
func status(route *unstructured.Unstructured) rollout.RouterStatus {
	var answers []rollout.RouterStatus
	for _, ref := range edit.Objects(edit.Child(route.Object, "spec")["parentRefs"]) {
		parent, heard := parentOf(ref, route.GetNamespace()), len(answers)
		for _, entry := range edit.Objects(edit.Child(route.Object, "status")["parents"]) {
			if parentOf(edit.Child(entry, "parentRef"), route.GetNamespace()) == parent {
				answers = append(answers, parent.answers(edit.Objects(entry["conditions"]), route.GetGeneration())...)
			}
		}
		if len(answers) == heard {
			answers = append(answers, rollout.RouterStatus{Answer: rollout.RouterSilent})
		}
	}
	if len(answers) == 0 {
		return rollout.RouterStatus{Answer: rollout.RouterSilent}
	}
	return slices.MaxFunc(answers, func(a, b rollout.RouterStatus) int { return cmp.Compare(a.Answer, b.Answer) })
}

// traits goes by the controllers that have reported on the route.
func traits(route *unstructured.Unstructured, _ traffic.Split) traffic.Traits {
	var slowest traffic.Uptake
	for _, entry := range edit.Objects(edit.Child(route.Object, "status")["parents"]) {
		switch edit.Text(entry, "controllerName") {
		case "networking.gke.io/gateway", "gateway.k8s.aws/alb", "application-networking.k8s.aws/gateway-api-controller", "alb.networking.azure.io/alb-controller":
			slowest = traffic.Probing
		case "istio.io/gateway-controller", "istio.io/mesh-controller":
			slowest = max(slowest, traffic.Pushing)
		}
	}
	return traffic.Traits{Uptake: slowest}
}

type parent struct {
	group, kind, namespace, name, section string
	port                                  int64
}

func parentOf(ref edit.Object, namespace string) parent {
	p := parent{
		group: group, kind: cmp.Or(edit.Text(ref, "kind"), "Gateway"), namespace: cmp.Or(edit.Text(ref, "namespace"), namespace),
		name: edit.Text(ref, "name"), section: edit.Text(ref, "sectionName"),
	}
	if written, ok := ref["group"].(string); ok {
		p.group = written
	}
	p.port, _ = edit.Integer(ref, "port")
	return p
}

func (p parent) answers(conditions []edit.Object, generation int64) (answers []rollout.RouterStatus) {
	accepted := false
	for _, condition := range conditions {
		kind, status := edit.Text(condition, "type"), edit.Text(condition, "status")
		observed, _ := edit.Integer(condition, "observedGeneration")
		behind := observed > 0 && observed < generation
		// PartiallyInvalid says that some rules were dropped. It is only ever set, so an old one means nothing.
		dropped := kind == "PartiallyInvalid" && status == "True" && !behind
		// GKE accepts a route at once, and says by Reconciled when its load balancer has it.
		if kind == "Reconciled" && (behind || status != "True") {
			answers = append(answers, rollout.RouterStatus{Answer: rollout.RouterPending})
		}
		if kind != "Accepted" && kind != "ResolvedRefs" && !dropped {
			continue
		}
		accepted = accepted || kind == "Accepted"
		var answer rollout.RouterStatus
		switch {
		case behind || status == "Unknown":
			answer.Answer = rollout.RouterPending
		case status != "True" || dropped:
			answer = rollout.RouterStatus{Answer: rollout.RouterRefused, Message: p.refusal(condition)}
		case observed == 0: // it does not say which generation it accepts
			answer.Answer = rollout.RouterSilent
		}
		answers = append(answers, answer)
	}
	if !accepted {
		answers = append(answers, rollout.RouterStatus{Answer: rollout.RouterPending})
	}
	return answers
}

func (p parent) refusal(condition edit.Object) string {
	text := fmt.Sprintf("%s %s reports %s=%s (%s)", p.kind, p.name, condition["type"], condition["status"], edit.Text(condition, "reason"))
	if message := edit.Text(condition, "message"); message != "" {
		text += fmt.Sprintf(": %.500s", message)
	}
	return text
}
