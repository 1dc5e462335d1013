package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Room is what decides whether an app can have one more pod. Many who may deploy an app may not read nodes.
type Room struct {
	Quotas []corev1.ResourceQuota
	Claims []corev1.PersistentVolumeClaim
	Nodes  []corev1.Node
	// Autoscaled says that something adds nodes when pods need them.
	Autoscaled                     bool
	QuotasErr, ClaimsErr, NodesErr error
}

// ReadRoom reads claims and nodes only for an app that they matter to.
func ReadRoom(ctx context.Context, cluster client.Reader, app App) (room Room) {
	var (
		quotas corev1.ResourceQuotaList
		claims corev1.PersistentVolumeClaimList
		nodes  corev1.NodeList
		in     = client.InNamespace(app.Deployment.Namespace)
		pod    = app.Sample()
	)
	room.QuotasErr = cluster.List(ctx, &quotas, in)
	claimed := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	if claimed {
		room.ClaimsErr = cluster.List(ctx, &claims, in)
	}
	if claimed || len(exclusions(pod)) > 0 {
		room.NodesErr = cluster.List(ctx, &nodes)
		room.Autoscaled = slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return n.Labels["karpenter.sh/nodepool"] != "" }) ||
			cluster.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"}, &corev1.ConfigMap{}) == nil
	}
	room.Quotas, room.Claims, room.Nodes = quotas.Items, claims.Items, nodes.Items
	return room
}

// UsesRoom reports whether a rollout has pods now, so that the quotas' figures say nothing of the app at rest.
func UsesRoom(canary *v1alpha1.Canary) bool {
	return canary.Status.State == v1alpha1.StateProgressing && canary.Status.Reason != string(rollout.ReasonNoRoom)
}

// Sample is a running pod if there is one, since that has what admission adds: sidecars, and a LimitRange's defaults.
func (a App) Sample() *corev1.Pod {
	if len(a.Pods) > 0 {
		return &a.Pods[len(a.Pods)-1]
	}
	template := a.Deployment.Spec.Template
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: a.Deployment.Namespace, Labels: template.Labels}, Spec: template.Spec}
}

// Limit is why an app can have no pod beside its own.
type Limit struct {
	Shortage rollout.Shortage
	Why      string
	// Doubtful says that a canary may start all the same.
	Doubtful bool
}

// Limits lists them, with those that only a release with no canary gets past first.
func (a App) Limits(room Room) []Limit {
	return slices.Concat(a.volumeLimits(room), a.quotaLimits(room), a.nodeLimits(room))
}

func (a App) volumeLimits(room Room) (limits []Limit) {
	if len(a.domains(room, corev1.LabelHostname)) > 1 {
		return nil // whatever their modes, the volumes are in use on several nodes
	}
	for _, volume := range a.Sample().Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name := volume.PersistentVolumeClaim.ClaimName
		i := slices.IndexFunc(room.Claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == name })
		switch {
		case room.ClaimsErr != nil:
			limits = append(limits, Limit{rollout.VolumeForOnePod, "claim " + name + " could not be read, and a canary cannot mount it unless it is ReadWriteMany", true})
		case i < 0:
		case policy.Sharing(&room.Claims[i]) == rollout.VolumeForOnePod:
			limits = append(limits, Limit{rollout.VolumeForOnePod, "claim " + name + " is ReadWriteOncePod, so no canary can mount it", false})
		case policy.Sharing(&room.Claims[i]) == rollout.VolumeForOneNode:
			oneNode := len(a.Pods) > 1 || (room.NodesErr == nil && len(a.eligible(room)) == 1)
			limits = append(limits, Limit{rollout.VolumeForOneNode, "claim " + name + " is ReadWriteOnce, " +
				"so a canary can start only on the node of the Deployment's pods, where both versions would write to it", oneNode})
		}
	}
	return limits
}

// exclusion keeps two of the app's pods from sharing a value of a node's label.
type exclusion struct{ key, by string }

func exclusions(pod *corev1.Pod) (found []exclusion) {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, port := range container.Ports {
			if pod.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if found == nil && port.HostPort > 0 {
				found = append(found, exclusion{corev1.LabelHostname, fmt.Sprint("host port ", port.HostPort)})
			}
		}
	}
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return found
	}
	// A canary has another hash, so a term that goes by that does not repel it.
	canary := labels.Merge(pod.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "canary"})
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		elsewhere := len(term.Namespaces) > 0 && term.NamespaceSelector == nil && !slices.Contains(term.Namespaces, pod.Namespace)
		if err == nil && selector.Matches(canary) && !elsewhere && !slices.Contains(term.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey) {
			found = append(found, exclusion{term.TopologyKey, "required anti-affinity"})
		}
	}
	return found
}

func (a App) nodeLimits(room Room) []Limit {
	pod := a.Sample()
	rules := exclusions(pod)
	switch {
	case len(rules) == 0 && pod.Spec.HostNetwork:
		return []Limit{{rollout.OnePodANode, "the pods use hostNetwork and declare no port, so the scheduler may put a canary on a node where its ports are in use", true}}
	case len(rules) == 0:
		return nil
	}
	var words []string
	for _, rule := range rules {
		words = append(words, rule.by+" allows one pod for each "+strings.NewReplacer(corev1.LabelHostname, "node", corev1.LabelTopologyZone, "zone").Replace(rule.key))
	}
	why := strings.Join(words, ", ")
	if room.NodesErr != nil {
		return []Limit{{rollout.OnePodANode, why + ", and the nodes could not be read to see whether one is free", true}}
	}
	spare := a.eligible(room)
	for _, rule := range rules {
		taken := a.domains(room, rule.key)
		spare = slices.DeleteFunc(spare, func(node corev1.Node) bool { return taken[domainOf(node, rule.key)] })
	}
	switch {
	case len(spare) > 0:
		return nil
	case room.Autoscaled:
		return []Limit{{rollout.OnePodANode, why + ", so a canary must wait for the cluster autoscaler", true}}
	}
	return []Limit{{rollout.OnePodANode, why + ", and none is free for a canary", false}}
}

func domainOf(node corev1.Node, key string) string {
	if key == corev1.LabelHostname {
		return node.Name
	}
	return node.Labels[key]
}

// domains are the values of a label on the nodes that run the app's pods.
func (a App) domains(room Room, key string) map[string]bool {
	taken := map[string]bool{}
	for _, pod := range a.Pods {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}
		if i := slices.IndexFunc(room.Nodes, func(n corev1.Node) bool { return n.Name == node.Name }); i >= 0 {
			node = room.Nodes[i]
		}
		taken[domainOf(node, key)] = true
	}
	delete(taken, "")
	return taken
}

// eligible lists the nodes that the app's selectors and tolerations allow.
func (a App) eligible(room Room) []corev1.Node {
	pod := a.Sample()
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return slices.DeleteFunc(slices.Clone(room.Nodes), func(node corev1.Node) bool {
		matches, _ := affinity.Match(&node) // the API server has checked the terms
		_, tainted := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, repels, true)
		return !matches || tainted || node.Spec.Unschedulable
	})
}
