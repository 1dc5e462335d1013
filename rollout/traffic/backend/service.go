// Package backend says what a group's Service needs so that routers treat it as they treat the user's: that one's
// settings, and the policies that name it. It only reads and makes data.
package backend

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Annotation holds the Settings that a group's Service was given. Controllers add annotations of the same kinds, which must stay.
const Annotation = "haldane.dev/copied"

// Settings are what a group's Service takes from the user's, apart from its ports.
type Settings struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`

	Headless bool `json:"headless,omitempty"`
	// NodePorts says that a router may reach the pods by those.
	NodePorts bool                                `json:"nodePorts,omitempty"`
	External  corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy,omitempty"`

	Internal        *corev1.ServiceInternalTrafficPolicy `json:"internalTrafficPolicy,omitempty"`
	Distribution    *string                              `json:"trafficDistribution,omitempty"`
	Affinity        corev1.ServiceAffinity               `json:"sessionAffinity,omitempty"`
	AffinityConfig  *corev1.SessionAffinityConfig        `json:"sessionAffinityConfig,omitempty"`
	Families        []corev1.IPFamily                    `json:"ipFamilies,omitempty"`
	FamilyPolicy    *corev1.IPFamilyPolicy               `json:"ipFamilyPolicy,omitempty"`
	PublishNotReady bool                                 `json:"publishNotReadyAddresses,omitempty"`
}

// SettingsOf reads them from a user's Service.
func SettingsOf(labels, annotations map[string]string, spec *corev1.ServiceSpec) Settings {
	s := Settings{
		Labels: pick(labels, backendLabel), Annotations: pick(annotations, backendAnnotation),
		Headless: spec.ClusterIP == corev1.ClusterIPNone, PublishNotReady: spec.PublishNotReadyAddresses,
		Internal: spec.InternalTrafficPolicy, Distribution: spec.TrafficDistribution,
		Affinity: spec.SessionAffinity, AffinityConfig: spec.SessionAffinityConfig, Families: spec.IPFamilies, FamilyPolicy: spec.IPFamilyPolicy,
	}
	if neg, found := s.Annotations[negAnnotation]; found {
		s.Annotations[negAnnotation] = withoutNEGNames(neg)
	}
	byNode := annotations["alb.ingress.kubernetes.io/target-type"] == "instance" || annotations["traefik.ingress.kubernetes.io/service.nodeportlb"] == "true"
	if spec.Type == corev1.ServiceTypeNodePort || (spec.Type == corev1.ServiceTypeLoadBalancer && byNode) {
		s.NodePorts, s.External = true, spec.ExternalTrafficPolicy
	}
	return s
}

// Given returns the Settings that a group's Service has a note of. One from an older release has none.
func Given(annotations map[string]string) (s Settings, found bool) {
	err := json.Unmarshal([]byte(annotations[Annotation]), &s)
	return s, err == nil
}

func (s Settings) String() string {
	text, _ := json.Marshal(s) // plain data always encodes
	return string(text)
}

// Inside is for a Service that only pods call.
func (s Settings) Inside() Settings {
	s.NodePorts, s.External = false, ""
	return s
}

// Outside is for a Service that a load balancer may reach by node ports.
func (s Settings) Outside(nodeLocal bool) Settings {
	if s.NodePorts, s.External = true, corev1.ServiceExternalTrafficPolicyCluster; nodeLocal {
		s.External = corev1.ServiceExternalTrafficPolicyLocal
	}
	return s
}

// Spec is that of a group's Service. It is never a load balancer, and has none of the user's addresses.
func (s Settings) Spec(selector map[string]string, ports []corev1.ServicePort) corev1.ServiceSpec {
	spec := corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, Selector: selector, Ports: ports, PublishNotReadyAddresses: s.PublishNotReady,
		ExternalTrafficPolicy: s.External, InternalTrafficPolicy: s.Internal, TrafficDistribution: s.Distribution,
		SessionAffinity: s.Affinity, SessionAffinityConfig: s.AffinityConfig, IPFamilies: s.Families, IPFamilyPolicy: s.FamilyPolicy,
	}
	if s.Headless {
		spec.ClusterIP = corev1.ClusterIPNone
	}
	if s.NodePorts {
		spec.Type = corev1.ServiceTypeNodePort
	}
	return spec
}

// Keeping returns the Settings with what Kubernetes lets no Service change taken from those that one already has.
func (s Settings) Keeping(has Settings) Settings {
	if s.Headless = has.Headless; s.Headless {
		s = s.Inside()
	}
	samePrimary := len(s.Families) > 0 && len(has.Families) > 0 && s.Families[0] == has.Families[0]
	if !samePrimary {
		s.Families, s.FamilyPolicy = has.Families, has.FamilyPolicy
	}
	return s
}

func pick(from map[string]string, wanted func(key string) bool) (picked map[string]string) {
	for key, value := range from {
		if !wanted(key) {
			continue
		}
		if picked == nil {
			picked = map[string]string{}
		}
		picked[key] = value
	}
	return picked
}

const negAnnotation = "cloud.google.com/neg"

// backendAnnotation goes by a list, since any other may ask for a load balancer, a DNS record, a certificate or a scrape,
// or tell a GitOps tool that the Service is its own.
func backendAnnotation(key string) bool {
	switch key {
	case negAnnotation, "cloud.google.com/backend-config", "beta.cloud.google.com/backend-config", "cloud.google.com/app-protocols",
		"service.alpha.kubernetes.io/app-protocols", "networking.gke.io/max-rate-per-endpoint", "networking.gke.io/transparent-health-checker",
		"kuma.io/ignore", "service.kubernetes.io/topology-mode", "service.kubernetes.io/topology-aware-hints":
		return true
	}
	return strings.HasSuffix(key, ".service.kuma.io/protocol") || startsWithAny(key,
		"traefik.ingress.kubernetes.io/", "traefik.io/", "traefik.backend.", "ingress.kubernetes.io/", "alb.ingress.kubernetes.io/",
		"networking.istio.io/", "traffic.istio.io/", "alpha.istio.io/", "istio.io/use-waypoint",
		"config.linkerd.io/", "balancer.linkerd.io/", "balancer.alpha.linkerd.io/", "retry.linkerd.io/", "timeout.linkerd.io/",
		"projectcontour.io/", "konghq.com/", "haproxy.org/", "haproxy.com/", "haproxy-ingress.github.io/", "gloo.solo.io/",
		// Not Cilium's global, which would join a group to that of another cluster's rollout.
		"service.cilium.io/lb-", "service.cilium.io/affinity", "service.cilium.io/forwarding-mode", "service.cilium.io/proxy-delegation",
	)
}

// backendLabel goes by a list too: a ServiceMonitor may select by any label.
func backendLabel(key string) bool {
	return startsWithAny(key,
		"istio.io/use-waypoint", "istio.io/ingress-use-waypoint", "istio.io/persistent-session", "service.kubernetes.io/service-proxy-name")
}

func startsWithAny(key string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// withoutNEGNames has GKE name the network endpoint groups, since the user's names are taken.
func withoutNEGNames(annotation string) string {
	var neg struct {
		Ingress *bool                     `json:"ingress,omitempty"`
		Ports   map[string]map[string]any `json:"exposed_ports,omitempty"`
	}
	if json.Unmarshal([]byte(annotation), &neg) != nil || len(neg.Ports) == 0 {
		return annotation
	}
	for _, port := range neg.Ports {
		delete(port, "name")
	}
	text, _ := json.Marshal(neg) // it was decoded from JSON
	return string(text)
}
