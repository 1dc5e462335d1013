package migrate

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// healthCheckTime is how long a cloud's load balancer may take to find a new target healthy.
const healthCheckTime = time.Minute

// play adds the steps that remain. Haldane holds the Deployment before that has pods, it has pods before it has
// traffic, and the old pods lose their traffic before they stop.
func (p *planner) play(recorded bool) {
	if !recorded {
		p.saveRecord()
	}
	if p.peer != nil {
		p.handOver()
	}
	if old := p.old(); old != nil {
		p.startPods(replicasOf(old))
		p.pauseReleases()
		p.moveTraffic()
		p.pauseBefore(p.DrainDelay, "until no request goes to the old pods", func() {
			p.removeLeftovers(kindHPA, kindScaledObject)
			p.remove(Step{}, old, "Delete %s, with its pods.", p.Old)
		})
	}
	p.clearUp()
}

func (p *planner) saveRecord() {
	const description = "Record the move in ConfigMap %s, so that it can continue after an interruption."
	if stored := p.get(kindConfigMap, recordName(p.Name)); stored != nil {
		p.edit(stored, p.store, description, stored.GetName())
		return
	}
	configMap := newObject("v1", "ConfigMap", p.namespace, recordName(p.Name))
	p.store(configMap)
	p.create(configMap, description, configMap.GetName())
}

// handOver stops the other tool, and puts the Deployment under Haldane.
func (p *planner) handOver() {
	if !p.stopped() {
		p.edit(p.peer, func(peer *object) {
			if annotate(peer, marker, "true"); p.Peer.Kind == kindFlagger {
				stopFlagger(peer)
			} else {
				stopArgo(peer)
			}
		}, "Suspend %s, so that it starts no release. Its pods continue to serve traffic.", p.Peer)
	}
	if p.canary() == nil {
		for _, o := range p.converted {
			if isTemplate(o) && p.find(refOf(o)) == nil {
				p.create(o, "Create Haldane's %s.", refOf(o))
			}
		}
		if canary, replaced := p.convertedOf(kindCanary), p.get(kindCanary, p.Name); replaced == nil {
			p.create(canary, "Create Haldane's Canary %s.", p.Name)
		} else {
			p.edit(replaced, func(o *object) { put(o, canary.Object["spec"], "spec") }, "Replace the spec of Haldane's Canary %s.", p.Name)
		}
	}
	if p.deployment() == nil {
		p.create(p.newDeployment(), "Create Deployment %s, with the Rollout's pod template and replicas.", p.Deployment)
	}
	if _, adopted := p.approval(); !adopted {
		p.wait(text(p.canary(), "status.message"), "Wait until Haldane manages Deployment %s. From then on it holds each new version.", p.Deployment)
	}
	if p.Peer.Kind == kindFlagger {
		p.remove(Step{orphan: true}, p.peer, "Delete %s, but none of the objects that it owns.", p.Peer)
		p.wait("", "Wait until it is gone.")
	}
}

func (p *planner) startPods(replicas int64) {
	p.holdAutoscaler(replicas)
	d := p.deployment()
	approval, _ := p.approval()
	// Haldane may have taken some replicas for a canary, if a release came during an interruption.
	if int64(approval.Replicas(int(replicasOf(d)))) < replicas {
		p.edit(d, func(d *object) { put(d, replicas, "spec", "replicas") }, "Scale Deployment %s to %d.", p.Deployment, replicas)
	}
	available := at[int64](d.Object, "status.availableReplicas")
	if available >= replicasOf(d) && len(p.activeReplicaSets(d)) <= 1 {
		return
	}
	status := fmt.Sprintf("%d of %d pods are available", available, replicasOf(d))
	for _, condition := range items(d.Object, "status.conditions") {
		if condition["type"] == "ReplicaFailure" {
			status += ": " + at[string](condition, "message")
		}
	}
	p.wait(status, "Wait until the pods of Deployment %s are available.", p.Deployment)
}

// pauseReleases is for a move that pins Services to one ReplicaSet. A promotion would leave those with no pod.
func (p *planner) pauseReleases() {
	switch d := p.deployment(); {
	case !slices.ContainsFunc(p.Services, func(move serviceMove) bool { return move.Pin }) || d.GetAnnotations()[hold.PausedBy] != "":
	case at[bool](d.Object, "spec.paused"):
		p.refuse(fmt.Sprintf("Revert it with `haldane undo %s -n %s`, and release it after the move.", p.Name, p.namespace),
			"A new version of Deployment %s was applied during the move, and Haldane is holding it.", p.Deployment)
	default:
		p.edit(d, func(d *object) {
			put(d, true, "spec", "paused")
			annotate(d, marker, pausedByMove)
		}, "Pause Deployment %s, so that no release starts while the traffic moves.", p.Deployment)
	}
}

func (p *planner) moveTraffic() {
	p.prepareIstio()
	p.repointServices()
	routes := slices.DeleteFunc(p.all(editedRoutes()...), func(route *object) bool {
		return p.leaves(route) || !p.names(route, p.Routing.Service, p.Routing.Primary)
	})
	settling := p.DrainDelay
	for _, route := range routes {
		if checksHealth(route) {
			settling = max(settling, healthCheckTime)
			p.edit(route, func(route *object) { eachBackendList(route, p.standBy) }, "List Service %s in %s, with no traffic.", p.Routing.Service, refOf(route))
		}
	}
	p.pauseBefore(settling, "until every proxy knows the new pods", func() {
		p.pinServices()
		for _, route := range routes {
			p.edit(route, p.rewrite, "Make Service %s the app's only backend in %s.", p.Routing.Service, refOf(route))
		}
	})
	p.removeLeftovers(kindIngress)
	for _, route := range routes {
		if status := statusOf(route); status.Answer >= rollout.RouterPending && slices.Contains(p.Kept, refOf(route)) {
			p.wait(status.Message, "Wait until the router has accepted %s.", refOf(route))
		}
	}
}

func (p *planner) clearUp() {
	running := slices.ContainsFunc(p.all(kindPod), func(pod *object) bool {
		return selects(p.OldPods, pod.GetLabels()) && pod.GetDeletionTimestamp() == nil
	})
	if running {
		p.wait("", "Wait until the old pods are stopping.")
	}
	p.unpinServices()
	p.releaseAutoscaler()
	p.removeLeftovers(kindHPA, kindScaledObject, kindIngress, kindService, kindDestinationRule, kindConfigMap, kindSecret)
	if d := p.deployment(); d.GetAnnotations()[marker] == pausedByMove {
		p.edit(d, func(d *object) {
			put(d, nil, "spec", "paused")
			annotate(d, marker, nil)
		}, "Resume Deployment %s.", p.Deployment)
	} else if d.GetAnnotations()[marker] != "" {
		p.edit(d, func(d *object) { annotate(d, marker, nil) }, "Remove the move's annotation from Deployment %s.", p.Deployment)
	}
	canary := p.canary()
	if state := v1alpha1.CanaryState(text(canary, "status.state")); state == "" || state == v1alpha1.StateBlocked {
		p.wait(text(canary, "status.message"), "Wait until Canary %s is ready for a release.", canary.GetName())
	}
	if stored := p.get(kindConfigMap, recordName(p.Name)); stored != nil {
		p.remove(Step{}, stored, "Delete ConfigMap %s.", stored.GetName())
	}
}

func (p *planner) removeLeftovers(kinds ...kind) {
	var deployments []object
	for _, d := range p.all(kindDeployment) {
		deployments = append(deployments, *d)
	}
	for _, o := range p.all(kinds...) {
		// Another app that is being moved may share a copy of config.
		if p.leaves(o) && !podconfig.AnyUses(deployments, podconfig.Ref{Kind: o.GetKind(), Name: o.GetName()}) {
			p.remove(Step{}, o, "Delete %s.", refOf(o))
		}
	}
}
