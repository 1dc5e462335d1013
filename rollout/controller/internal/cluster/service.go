package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Service is any in the cluster.
type Service struct {
	metav1.ObjectMeta
	// abridgedFor names the app of another shard that it is guarded for. Its details are then zero, and only its selector is kept.
	abridgedFor string
	selector    workload.CompactLabels
	*ServiceDetails
}

// ServiceDetails is what is kept of a Service that this shard's apps may use.
type ServiceDetails struct {
	// Selector is without its pin.
	Selector map[string]string
	// Ports are without their node ports.
	Ports []corev1.ServicePort
	// Bridge has its wiring as it is and as it was applied.
	Bridge bridge.Service
	// Backend is what a group's Service takes from this one or, for a group's, has been given.
	Backend backend.Settings
	// NodeLocal says that it has externalTrafficPolicy: Local.
	NodeLocal bool
	// LoadBalancer says that it has that type.
	LoadBalancer bool
	// Discovery is a digest of the labels and annotations by which Prometheus may find it, or empty if it has none.
	// A group's Service has the value of its DiscoveryAnnotation.
	Discovery string
	// MadeFor names the user's Deployment, for a group's Service, and Role its group. MadeFrom names the user's Service, unless that is the Canary's own.
	MadeFor, MadeFrom string
	Role              rollout.Role
	// Claimed says that Haldane still owns a field.
	Claimed bool
}

type wireService struct {
	wireMeta `json:"metadata"`
	Spec     corev1.ServiceSpec `json:"spec"`
}

func (c *Cluster) trimService(full *wireService) *Service {
	s := readService(full)
	if apps := s.Apps(); s.MadeFor == "" && len(apps) == 1 && c.leavesOut(OfDeployment(s.Namespace, apps[0])) {
		return &Service{ObjectMeta: identity(s), abridgedFor: apps[0], selector: workload.Compact(s.Selector), ServiceDetails: &c.shard.noDetails}
	}
	return s
}

func readService(full *wireService) *Service {
	s := &Service{ObjectMeta: identity(full), ServiceDetails: &ServiceDetails{
		Selector: full.Spec.Selector, Ports: InnerPorts(full.Spec.Ports), Claimed: len(full.Claims.dropping(Spec, Metadata)) > 0,
	}}
	s.Bridge, s.Backend = bridge.Read(full, &full.Spec), backend.SettingsOf(full.Labels, full.Annotations, &full.Spec)
	s.LoadBalancer = full.Spec.Type == corev1.ServiceTypeLoadBalancer
	s.NodeLocal = full.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	if s.Bridge.Note.PinnedTo() != "" {
		s.Selector = s.Bridge.Unpinned().Live.Selector
	}
	if found, notes := FoundBy(full.Labels, full.Annotations); len(found)+len(notes) > 0 {
		s.Discovery = Digest(found, notes)
	}
	keepGuard(&s.ObjectMeta, full)
	if full.Labels[hold.Label] == hold.Group {
		s.MadeFor, s.MadeFrom = full.Annotations[workload.DeploymentAnnotation], full.Annotations[workload.ServiceAnnotation]
		s.Role, s.Discovery = rollout.Role(full.Labels[workload.GroupLabel]), full.Annotations[DiscoveryAnnotation]
		if given, found := backend.Given(full.Annotations); found {
			s.Backend = given
		}
	}
	return s
}

// DiscoveryAnnotation has a digest of what a Service for scrapes was made from.
const DiscoveryAnnotation = "haldane.dev/discovery"

// FoundBy picks the labels and annotations by which Prometheus may find a Service.
func FoundBy(all, annotations map[string]string) (found, notes map[string]string) {
	found, notes = maps.Clone(all), maps.Clone(annotations)
	// kubectl prunes by the second, and looks at no owner.
	maps.DeleteFunc(found, func(key, _ string) bool {
		return strings.HasPrefix(key, "haldane.dev/") || strings.HasPrefix(key, "applyset.kubernetes.io/")
	})
	maps.DeleteFunc(notes, func(key, _ string) bool { return !strings.HasPrefix(key, "prometheus.io/") })
	return found, notes
}

// Digest is short, and changes with the values.
func Digest(values ...any) string {
	text, _ := json.Marshal(values) // plain data always encodes
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// maySelect is [bridge.MaySelect], also for one that is abridged.
func (s *Service) maySelect(main *Deployment) bool {
	if s.abridgedFor == "" {
		return bridge.MaySelect(s.Selector, main.Spec.Selector.MatchLabels)
	}
	selector := make(map[string]string, 8) // so small a map needs no allocation
	for key, value := range s.selector.All() {
		selector[key] = value
	}
	return bridge.MaySelect(selector, main.Spec.Selector.MatchLabels)
}

// Apps names the Deployments that it is guarded or bridged for.
func (s *Service) Apps() []string {
	if s.Bridge.Note == nil {
		return s.Bridge.GuardedFor
	}
	return append(slices.Clip(s.Bridge.GuardedFor), s.Bridge.Note.Deployment)
}

// InnerPorts returns the ports as they are reached from inside the cluster.
func InnerPorts(ports []corev1.ServicePort) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].NodePort = 0
	}
	return ports
}

// Misses reports whether a selector leaves out the pods of any of these versions, given by their labels.
func Misses(selector map[string]string, versions ...map[string]string) bool {
	return slices.ContainsFunc(versions, func(pod map[string]string) bool { return !labels.SelectorFromSet(selector).Matches(labels.Set(pod)) })
}

// EndpointSlice is a part of a Service's endpoints.
type EndpointSlice struct {
	metav1.ObjectMeta
	service owner
	ready   int
	// readySince is when this process first saw it with a ready pod, or zero.
	readySince time.Time
}

type wireEndpointSlice struct {
	unclaimedMeta `json:"metadata"`
	Endpoints     []struct {
		Conditions discoveryv1.EndpointConditions `json:"conditions"`
	} `json:"endpoints"`
}

// trimEndpointSlice is given the cache that it trims for.
func trimEndpointSlice(cached *Kind[*EndpointSlice]) func(*wireEndpointSlice) *EndpointSlice {
	return func(full *wireEndpointSlice) *EndpointSlice {
		s := &EndpointSlice{ObjectMeta: identity(full), service: ownerOf(full)}
		for _, endpoint := range full.Endpoints {
			// With publishNotReadyAddresses every pod counts as ready, and only serving tells.
			if ptr.Deref(endpoint.Conditions.Ready, true) && ptr.Deref(endpoint.Conditions.Serving, true) {
				s.ready++
			}
		}
		if s.ready > 0 {
			before := cmp.Or(cached.Get(s.Namespace, s.Name), s)
			s.readySince = cmp.Or(before.readySince, time.Now())
		}
		return s
	}
}

// Ready counts the pods that are ready behind the Service, and says since when it has had any.
func (s *Service) Ready(endpoints Kind[*EndpointSlice]) (ready int, since time.Time) {
	for _, slice := range endpoints.ByKey(string(s.UID)) {
		if slice.ready > 0 && (ready == 0 || slice.readySince.Before(since)) {
			since = slice.readySince
		}
		ready += slice.ready
	}
	return ready, since
}
