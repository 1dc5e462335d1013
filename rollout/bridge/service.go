// Package bridge keeps an app's Services reaching main while its versions differ in their labels or ports.
//
// A Service's wiring is its selector and its ports' targets. Where the wiring as applied would miss a version, the Service
// is bridged: it gets a wiring that reaches them all, and a note of what was applied. [Admit] decides on a write, and
// [Step] on any other change. Neither does any I/O. Over that, a Service may be pinned to main's pods or to the canary's.
package bridge

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout/hold"
)

const (
	// Annotation holds a Note.
	Annotation = "haldane.dev/bridge"
	// CutAnnotation is where the first release noted a selector that it had cut down. It is only read and removed.
	CutAnnotation = "haldane.dev/selector"
)

// Wiring is the part of a Service that says where its requests go.
type Wiring struct {
	Selector map[string]string `json:"selector,omitempty"`
	Ports    []Port            `json:"ports,omitempty"`
}

// Port is one of a Service's. As in Kubernetes, its number and protocol tell it from the others.
type Port struct {
	Name     string             `json:"name,omitempty"`
	Port     int32              `json:"port"`
	Protocol corev1.Protocol    `json:"protocol"`
	Target   intstr.IntOrString `json:"targetPort"`
}

func portOf(p corev1.ServicePort) Port {
	return Port{p.Name, p.Port, cmp.Or(p.Protocol, corev1.ProtocolTCP), cmp.Or(p.TargetPort, intstr.FromInt32(p.Port))}
}

func (p Port) is(other Port) bool { return p.Port == other.Port && p.Protocol == other.Protocol }

// WiringOf fills in the defaults, so it also takes a manifest. An ExternalName selects nothing.
func WiringOf(spec *corev1.ServiceSpec) (w Wiring) {
	if spec.Type != corev1.ServiceTypeExternalName {
		w.Selector = spec.Selector
	}
	for _, p := range spec.Ports {
		w.Ports = append(w.Ports, portOf(p))
	}
	return w
}

// Equal ignores the order of the ports.
func (w Wiring) Equal(other Wiring) bool {
	differs := func(p Port) bool { return !slices.Contains(other.Ports, p) }
	return maps.Equal(w.Selector, other.Selector) && len(w.Ports) == len(other.Ports) && !slices.ContainsFunc(w.Ports, differs)
}

func (w Wiring) port(like Port) (Port, bool) {
	if i := slices.IndexFunc(w.Ports, like.is); i >= 0 {
		return w.Ports[i], true
	}
	return Port{}, false
}

// counterpart finds what a port of another wiring is in this one, although its number or its name may have changed.
func (w Wiring) counterpart(p Port, of Wiring) (Port, bool) {
	if same, found := w.port(p); found {
		return same, true
	}
	for _, own := range w.Ports {
		_, stays := of.port(own)
		if !stays && own.Protocol == p.Protocol && (own.Name == p.Name || len(w.Ports)+len(of.Ports) == 2) {
			return own, true
		}
	}
	return Port{}, false
}

// Note is kept on a Service for as long as what was applied would miss a version, or it is pinned.
type Note struct {
	Deployment string `json:"deployment"`
	// Why says what is bridged, for people.
	Why string `json:"why"`
	// Applied is what the Service's owner wrote, and Bridged what Haldane made of it.
	Applied Wiring `json:"applied"`
	Bridged Wiring `json:"bridged"`
	// Before is the wiring that a write replaced, and Ran the hashes of the versions that main ran then.
	// They tell where a version listens if its template does not.
	Before Wiring   `json:"before,omitzero"`
	Ran    []string `json:"ran,omitempty"`
	// Apart has each version's target for the ports that no one target fits, since the others may be gone when it is needed.
	Apart []Port `json:"apart,omitempty"`
	// Until is set while a write waits for its release.
	Until time.Time `json:"until,omitzero"`
	// Helm says that Helm patched the Service. It sends nothing where its manifest agrees with the bridge.
	Helm bool `json:"helm,omitempty"`
	Pin  *Pin `json:"pin,omitempty"`
}

// String is empty for nil.
func (n *Note) String() string {
	if n == nil {
		return ""
	}
	text, _ := json.Marshal(n) // plain data always encodes
	return string(text)
}

// Service is what bridging needs to know of one.
type Service struct {
	Name string
	Live Wiring
	// Note is nil for one that is as applied. Stored is its annotation's text.
	Note   *Note
	Stored string
	// GuardedFor names Deployments.
	GuardedFor []string
	// Bypassed says that admission does not see its writes, and Overwritten that such a write has changed its bridge.
	Bypassed, Overwritten bool
	// Unpinnable says that its owner has forbidden a pin.
	Unpinnable bool
}

// Read takes a Service as it is stored. What was written past admission counts as applied.
func Read(object metav1.Object, spec *corev1.ServiceSpec) Service {
	annotations := object.GetAnnotations()
	s := Service{
		Name: object.GetName(), Live: WiringOf(spec), Stored: cmp.Or(annotations[CutAnnotation], annotations[Annotation]),
		GuardedFor: hold.GuardedFor(object), Bypassed: object.GetLabels()[hold.Label] == hold.Bypassed, Unpinnable: annotations[PinAnnotation] == "false",
	}
	if s.Stored == "" {
		return s
	}
	var note Note
	if json.Unmarshal([]byte(annotations[Annotation]), &note) != nil {
		note = readCut(annotations[CutAnnotation], object.GetUID(), s.Live)
	}
	if note.Deployment == "" {
		return s
	}
	if s.Overwritten = !note.Bridged.Equal(s.Live); s.Overwritten {
		applied := Service{Live: note.Bridged, Note: &note}.Applying(Write{Wiring: s.Live})
		note = Note{Deployment: note.Deployment, Applied: applied, Bridged: s.Live}
	}
	s.Note = &note
	return s
}

func readCut(text string, uid types.UID, live Wiring) Note {
	var cut struct {
		UID        types.UID
		Deployment string
		From, To   map[string]string
	}
	if json.Unmarshal([]byte(text), &cut) != nil || cut.UID != uid {
		return Note{}
	}
	note := Note{Deployment: cut.Deployment, Applied: live, Bridged: live}
	if maps.Equal(cut.To, live.Selector) {
		note.Applied.Selector = cut.From
	}
	return note
}

// Applied is the wiring that the Service's owner wrote.
func (s Service) Applied() Wiring {
	if s.Note == nil {
		return s.Live
	}
	return s.Note.Applied
}

// Rewire gives a Service a wiring, and a note or none. stored has the ports that the Service no longer lists.
func Rewire(service *corev1.Service, stored []corev1.ServicePort, wiring Wiring, note *Note) {
	spec := &service.Spec
	if spec.Type != corev1.ServiceTypeExternalName {
		spec.Selector = wiring.Selector
	}
	var ports []corev1.ServicePort
	for i, p := range slices.Concat(spec.Ports, stored) {
		wanted, found := wiring.port(portOf(p))
		if !found || (i >= len(spec.Ports) && slices.ContainsFunc(ports, func(listed corev1.ServicePort) bool { return portOf(listed).is(wanted) })) {
			continue
		}
		taken := slices.ContainsFunc(ports, func(listed corev1.ServicePort) bool { return listed.NodePort == p.NodePort })
		if i >= len(spec.Ports) && (taken || (spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer)) {
			p.NodePort = 0
		}
		p.TargetPort = wanted.Target
		ports = append(ports, p)
	}
	spec.Ports = ports
	delete(service.Annotations, CutAnnotation)
	delete(service.Annotations, Annotation)
	if note != nil {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, Annotation, note.String())
	}
}

// Bridgeable reports whether a write to the Service may be bridged for a Deployment.
func (s Service) Bridgeable(deployment string) bool {
	return slices.Contains(s.GuardedFor, deployment) && !s.Bypassed && (s.Note == nil || s.Note.Deployment == deployment)
}
