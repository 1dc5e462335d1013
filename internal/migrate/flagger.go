package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// primary ends the name of each copy that Flagger makes, and the value of one label of its pods.
const primary = "-primary"

func (p *planner) surveyFlagger() {
	if kind := text(p.peer, "spec.targetRef.kind"); cmp.Or(kind, "Deployment") != "Deployment" {
		p.refuse("Leave this app with Flagger.", "%s targets a %s, and Haldane manages only Deployments.", p.Peer, kind)
		return
	}
	p.Deployment = text(p.peer, "spec.targetRef.name")
	p.Old = ref{Kind: kindDeployment, Name: p.Deployment + primary}
	apex := cmp.Or(text(p.peer, "spec.service.name"), p.Deployment)
	for _, needed := range []ref{{Kind: kindDeployment, Name: p.Deployment}, p.Old, {Kind: kindService, Name: apex}} {
		if p.find(needed) == nil {
			p.refuse("See what Flagger waits for with "+p.kubectl("describe canaries.flagger.app %s", p.Name)+".", "%s does not exist, so Flagger has not set the app up.", needed)
			return
		}
	}
	p.OldPods = podLabels(p.old())
	p.Routing = routing{Service: apex, Primary: apex + primary, Canary: apex + "-canary"}
	for _, o := range p.all(kindService, kindIngress, kindDestinationRule, kindConfigMap, kindSecret) {
		// A copy of config that another Canary owns too is still that one's.
		owned := ownedBy(o, p.peer) && len(o.GetOwnerReferences()) == 1
		if kindOf(o) == kindService {
			owned = o.GetName() == p.Routing.Primary || o.GetName() == p.Routing.Canary
		}
		if owned {
			p.leave(o)
		}
	}
	p.checkFlaggerAtRest()
	switch provider, _, _ := strings.Cut(p.flaggerProvider(), ":"); provider {
	case "gatewayapi", "istio", "traefik":
		p.Routing.Flaggers = flaggersRoutes()[provider]
	case "nginx", "kubernetes":
	case "":
		p.refuse("Set spec.provider to the value of Flagger's own --mesh-provider.", "%s names no provider, and owns no route.", p.Peer)
	default:
		p.refuse("Change the provider to gatewayapi, istio, traefik, nginx or kubernetes first, and delete the route that Flagger made for "+provider+".",
			"%s has the provider %s, whose routes Haldane cannot take over.", p.Peer, provider)
	}
}

// flaggersRoutes gives the kind of route that Flagger writes for a provider.
func flaggersRoutes() map[string]kind {
	return map[string]kind{"gatewayapi": kindHTTPRoute, "istio": kindVirtualService, "traefik": kindTraefikService}
}

// flaggerProvider goes by the route that Flagger made, where the Canary leaves the choice to the controller's flag.
func (p *planner) flaggerProvider() string {
	if provider := text(p.peer, "spec.provider"); provider != "" {
		return provider
	}
	for _, provider := range sortedKeys(flaggersRoutes()) {
		if route := p.get(flaggersRoutes()[provider], p.Routing.Service); route != nil && ownedBy(route, p.peer) {
			return provider
		}
	}
	if text(p.peer, "spec.ingressRef.name") != "" {
		return "nginx"
	}
	return ""
}

func (p *planner) checkFlaggerAtRest() {
	old := p.old()
	switch phase := text(p.peer, "status.phase"); {
	case phase != "Initialized" && phase != "Succeeded" && phase != "Failed":
		p.refuse("Wait until "+p.kubectl("get canaries.flagger.app %s", p.Name)+" shows Initialized, Succeeded or Failed.",
			"Flagger has not finished its work on the app: the phase of its Canary is %s.", cmp.Or(phase, "not set"))
	case old != nil && (len(p.activeReplicaSets(old)) > 1 || at[int64](old.Object, "status.availableReplicas") == 0 && replicasOf(old) > 0):
		p.refuse("Wait until "+p.kubectl("rollout status deployment/%s", old.GetName())+" ends.",
			"%s is in a rolling update or has no available pod, so it is not clear which version is live.", p.Old)
	}
}

// checkSameAsPrimary compares what the Deployment would start with what is live. After a failed canary, Flagger leaves
// the rejected template and config in place, with no replicas.
func (p *planner) checkSameAsPrimary(d, old *object) {
	const cure = "Apply the version that is live again, and wait until Flagger has finished with it. Or release a version that passes."
	live := at[fields](old.DeepCopy().Object, "spec.template")
	originals := originalsOf(d, old)
	podconfig.Rename(live["spec"], originals)
	if paths := differences(at[fields](d.Object, "spec.template"), live, "spec.template"); len(paths) > 0 {
		p.refuse(cure, "Deployment %s differs from %s in %s. The move would release a version that Flagger has not approved.",
			p.Deployment, p.Old, strings.Join(paths[:min(len(paths), 5)], ", "))
	}
	for _, copied := range podconfig.Used(podconfig.PodOf(old.Object)) {
		if originals[copied] == "" {
			continue
		}
		ours, theirs := p.get(kind(copied.Kind), originals[copied]), p.get(kind(copied.Kind), copied.Name)
		if ours == nil || theirs == nil || !maps.Equal(labelsAt(ours.Object, "data"), labelsAt(theirs.Object, "data")) {
			p.refuse(cure, "%s %s differs from %s, which the live pods use. The move would release config that Flagger has not approved.",
				copied.Kind, originals[copied], copied.Name)
		}
	}
}

// originalsOf gives, for each of Flagger's copies that the primary uses, the name of the ConfigMap or Secret that it was made from.
func originalsOf(d, old *object) podconfig.Names {
	originals, used := podconfig.Names{}, podconfig.Used(podconfig.PodOf(old.Object))
	for _, original := range podconfig.Used(podconfig.PodOf(d.Object)) {
		if copied := (podconfig.Ref{Kind: original.Kind, Name: original.Name + primary}); slices.Contains(used, copied) && original.Kind != "ServiceAccount" {
			originals[copied] = original.Name
		}
	}
	return originals
}

// differences lists the fields in which a primary's template is not what Flagger makes of the target's.
func differences(target, live any, path string) (paths []string) {
	targetMap, targetIsMap := target.(fields)
	liveMap, liveIsMap := live.(fields)
	targetList, _ := target.([]any)
	liveList, _ := live.([]any)
	switch name, isText := target.(string); {
	case targetIsMap || liveIsMap:
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(sortedKeys(targetMap), sortedKeys(liveMap))))) {
			// Flagger drops Flux's keys, and adds one of its own. A restart of the primary is no change of version.
			restarted := key == workload.RestartedAt && liveMap[key] != nil
			if key != "flagger-id" && !restarted && !strings.Contains(key, "toolkit.fluxcd.io") {
				paths = append(paths, differences(targetMap[key], liveMap[key], path+"."+key)...)
			}
		}
	case len(targetList) > 0 && len(targetList) == len(liveList):
		for i := range targetList {
			paths = append(paths, differences(targetList[i], liveList[i], fmt.Sprintf("%s[%d]", path, i))...)
		}
	case isText && live == name+primary && (strings.Contains(path, ".metadata.labels.") || strings.Contains(path, ".labelSelector.")):
	case !reflect.DeepEqual(target, live):
		paths = []string{path}
	}
	return paths
}

// stopFlagger also keeps Flagger from reverting the app when its Canary is deleted, which would move the traffic too early.
func stopFlagger(canary *object) {
	put(canary, true, "spec", "suspend")
	if at[bool](canary.Object, "spec.revertOnDeletion") {
		put(canary, false, "spec", "revertOnDeletion")
	}
	if finalizers := canary.GetFinalizers(); len(finalizers) > 0 {
		canary.SetFinalizers(slices.DeleteFunc(finalizers, func(name string) bool { return name == "finalizer.flagger.app" }))
	}
}

// dropFlaggers removes Flagger's annotations. Two of them have Flux leave the object alone, which it must now apply.
func dropFlaggers(o *object) {
	annotate(o, "flagger.kubernetes.io/original-configuration", nil)
	for _, key := range []string{"kustomize.toolkit.fluxcd.io/reconcile", "helm.toolkit.fluxcd.io/driftDetection"} {
		if o.GetAnnotations()[key] == "disabled" {
			annotate(o, key, nil)
		}
	}
}
