package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/rollout/workload"
)

const (
	argoHash      = "rollouts-pod-template-hash"
	argoManagedBy = "argo-rollouts.argoproj.io/managed-by-rollouts"
	// argoALB lists, for each Rollout, the annotations of an Ingress that it writes.
	argoALB = "rollouts.argoproj.io/managed-alb-annotations"

	// argoInstanceLabel picks the controller that runs a Rollout. No controller has the ID noArgoInstance.
	argoInstanceLabel = "argo-rollouts.argoproj.io/controller-instance-id"
	noArgoInstance    = "haldane-migrate"
)

func (p *planner) surveyArgo() {
	p.Old, p.Deployment = p.Peer, cmp.Or(text(p.peer, "spec.workloadRef.name"), p.Name)
	p.Creates = text(p.peer, "spec.workloadRef.name") == ""
	switch kind := text(p.peer, "spec.workloadRef.kind"); {
	case cmp.Or(kind, "Deployment") != "Deployment":
		p.refuse("Put the pod template in the Rollout, or in a Deployment.", "%s takes its pod template from a %s, and Haldane manages only Deployments.", p.Peer, kind)
		return
	case p.Creates && p.deployment() != nil:
		p.refuse("If nothing needs it, delete it with "+p.kubectl("delete deployment %s", p.Deployment)+".",
			"Deployment %s already exists, and %s does not refer to it.", p.Deployment, p.Peer)
	case !p.Creates && p.deployment() == nil:
		p.refuse("Apply it again.", "Deployment %s, which %s refers to, does not exist.", p.Deployment, p.Peer)
		return
	}
	p.checkArgoAtRest()
	p.surveyArgoRouting()
	if len(p.refusals) > 0 {
		return
	}
	p.OldPods = podLabels(p.stableReplicaSet())
	if strings.Contains(string(workload.TemplateOf(p.templateSource().Object)), argoHash) {
		p.note(p.Peer, "the pod template refers to the label %s, which a Deployment's pods do not have: change it to pod-template-hash", argoHash)
	}
}

func (p *planner) stableReplicaSet() *object {
	return first(p.all(kindReplicaSet), func(r *object) bool {
		return ownedBy(r, p.peer) && podLabels(r)[argoHash] == text(p.peer, "status.stableRS")
	})
}

func (p *planner) checkArgoAtRest() {
	wait := "Wait until " + p.kubectl("get rollouts.argoproj.io %s -o jsonpath={.status.phase}", p.Name) + " prints Healthy."
	seen := text(p.peer, "status.observedGeneration") == fmt.Sprint(p.peer.GetGeneration())
	if d := p.deployment(); d != nil && !p.Creates {
		seen = seen && text(p.peer, "status.workloadObservedGeneration") == fmt.Sprint(d.GetGeneration())
	}
	stable := p.stableReplicaSet()
	switch phase := text(p.peer, "status.phase"); {
	case at[bool](p.peer.Object, "status.abort"):
		p.refuse("Apply the version that is live again, or release one that passes.",
			"The last release of %s was aborted, and its pod template is still the rejected one.", p.Peer)
	case !seen:
		p.refuse("Check that Argo's controller is running, and try again.", "Argo has not yet seen the last change to %s.", p.Peer)
	case stable == nil || text(p.peer, "status.stableRS") != text(p.peer, "status.currentPodHash"):
		p.refuse("Let it finish, or apply the version that is live again.", "%s is in the middle of a release, in the phase %s.", p.Peer, phase)
	case at[bool](p.peer.Object, "spec.paused"):
		p.refuse("Remove spec.paused from it.", "%s is paused.", p.Peer)
	case phase != "Healthy":
		p.refuse(wait, "%s is %s.", p.Peer, phase)
	case slices.ContainsFunc(p.activeReplicaSets(p.peer), func(r *object) bool { return r != stable }):
		p.refuse("Wait until Argo has scaled it down, after scaleDownDelaySeconds.", "%s still runs pods of another version, which would get traffic during the move.", p.Peer)
	}
}

func (p *planner) surveyArgoRouting() {
	strategy := at[fields](p.peer.Object, "spec.strategy")
	routers := at[fields](strategy, "canary.trafficRouting")
	p.Routing = routing{
		Service: cmp.Or(at[string](strategy, "canary.stableService"), at[string](strategy, "blueGreen.activeService"), p.Deployment),
		Canary:  at[string](strategy, "canary.canaryService"),
	}
	for _, route := range items(routers, "managedRoutes") {
		p.Routing.Managed = append(p.Routing.Managed, at[string](route, "name"))
	}
	if subsets := at[fields](routers, "istio.destinationRule"); subsets != nil {
		p.Routing.Subsets = &subsetNames{at[string](subsets, "name"), at[string](subsets, "stableSubsetName"), at[string](subsets, "canarySubsetName")}
		if rule := p.get(kindDestinationRule, p.Routing.Subsets.Rule); rule != nil {
			p.Routing.Service = p.serviceOfHost(text(rule, "spec.host"))
		}
	}
	for _, o := range p.all(kindIngress) {
		if ownedBy(o, p.peer) {
			p.leave(o)
		}
	}
	// Haldane needs these names for its groups.
	for _, name := range []string{p.Routing.Canary, at[string](strategy, "blueGreen.previewService")} {
		if service := p.get(kindService, name); service != nil && slices.Contains(groupServices(p.Routing.Service), name) {
			p.leave(service)
		}
	}
	p.checkArgoRouters(strategy, routers)
}

func (p *planner) checkArgoRouters(strategy, routers fields) {
	const cure = "Change the Rollout to Gateway API, Istio, Traefik, nginx, ALB or no router first, with its routes in the app's namespace."
	if at[any](strategy, "canary.pingPong") != nil {
		p.refuse("Change it to stableService and canaryService first.", "%s uses pingPong, so the app has no single Service.", p.Peer)
	}
	for _, router := range slices.Concat(sortedKeys(routers), sortedKeys(at[fields](routers, "plugins"))) {
		if !slices.Contains([]string{"istio", "traefik", "nginx", "alb", "plugins", "argoproj-labs/gatewayAPI", "managedRoutes", "maxTrafficWeight"}, router) {
			p.refuse(cure, "%s uses the router %s, whose routes Haldane cannot take over.", p.Peer, router)
		}
	}
	namespaces := []string{at[string](routers, "plugins.argoproj-labs/gatewayAPI.namespace")}
	for _, route := range append(items(routers, "istio.virtualServices"), at[fields](routers, "istio.virtualService")) {
		_, namespace, _ := strings.Cut(at[string](route, "name"), ".")
		namespaces = append(namespaces, namespace)
	}
	for _, namespace := range namespaces {
		if namespace != "" && namespace != p.namespace {
			p.refuse(cure, "%s has a route in namespace %s, and Haldane edits only those in the app's own.", p.Peer, namespace)
		}
	}
}

// stopArgo hides the Rollout from Argo's controller. It cannot be deleted yet: its pods would go with it, and
// if they were orphaned, the Deployment would adopt their ReplicaSet and scale it down at once.
func stopArgo(rollout *object) {
	put(rollout, noArgoInstance, "metadata", "labels", argoInstanceLabel)
}

// dropArgosClaim takes one Rollout off the list of those that write an Ingress's annotations.
func dropArgosClaim(ingress *object, rollout string) {
	var claims fields
	if json.Unmarshal([]byte(ingress.GetAnnotations()[argoALB]), &claims) != nil || claims[rollout] == nil {
		return
	}
	delete(claims, rollout)
	if annotate(ingress, argoALB, nil); len(claims) > 0 {
		annotate(ingress, argoALB, encode(claims))
	}
}

// withoutArgos removes the hashes that Argo adds in the cluster, and that the user's files do not have.
func withoutArgos(o *object) *object {
	walk(o.Object["spec"], func(m fields) { delete(m, argoHash) })
	return o
}
