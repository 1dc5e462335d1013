package bridge

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Write is an update of a Service. A bridged field that it leaves as it is may have been written so, as by a revert,
// or may just not have been mentioned. Only the way in which it was sent tells which.
type Write struct {
	// Wiring is that of the updated object.
	Wiring
	// Manifest is what the writer is known to have sent, and is nil for a patch of single fields. A zero Target is not known.
	Manifest *Wiring
	// Helm says that it is one of Helm's patches.
	Helm bool
}

// Whole is a write of just this wiring.
func Whole(w Wiring) Write { return Write{Wiring: w, Manifest: &w} }

// WriteOf works out how an update was sent. manager is the request's field manager.
func WriteOf(stored, update *corev1.Service, manager string) Write {
	write, before := Write{Wiring: WiringOf(&update.Spec)}, Read(stored, &stored.Spec)
	lastApplied := update.Annotations[corev1.LastAppliedConfigAnnotation]
	owned := slices.IndexFunc(update.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
	})
	var manifest corev1.Service
	switch {
	case before.Stored != "" && update.Annotations[Annotation]+update.Annotations[CutAnnotation] == "":
		return Whole(write.Wiring) // only a replacement drops the note
	case owned >= 0:
		write.Manifest = ownedPart(write.Wiring, update.ManagedFields[owned])
	case lastApplied != stored.Annotations[corev1.LastAppliedConfigAnnotation] && json.Unmarshal([]byte(lastApplied), &manifest) == nil:
		write.Manifest = new(WiringOf(&manifest.Spec))
	case strings.HasPrefix(manager, "helm"):
		write.Manifest, write.Helm = helmsPart(write.Wiring, before.Applied()), true
	case manager == "kubectl-patch" && equality.Semantic.DeepEqual(stored, update):
		// A patch that changes nothing is taken to put back what the bridge has kept.
		write.Manifest = helmsPart(write.Wiring, before.Applied())
	}
	return write
}

// ownedPart is what a server-side apply has sent. It is nil for one that has none of the wiring.
func ownedPart(w Wiring, entry metav1.ManagedFieldsEntry) *Wiring {
	var fields struct {
		Spec struct {
			Selector *struct{}                 `json:"f:selector"`
			Ports    map[string]map[string]any `json:"f:ports"`
		} `json:"f:spec"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || (fields.Spec.Selector == nil && fields.Spec.Ports == nil) {
		return nil
	}
	part := &Wiring{}
	if fields.Spec.Selector != nil {
		part.Selector = w.Selector
	}
	for _, p := range w.Ports {
		if owned, listed := fields.Spec.Ports[fmt.Sprintf(`k:{"port":%d,"protocol":%q}`, p.Port, p.Protocol)]; listed {
			if _, given := owned["f:targetPort"]; !given {
				p.Target = intstr.IntOrString{}
			}
			part.Ports = append(part.Ports, p)
		}
	}
	return part
}

// helmsPart relies on Helm to patch each field of its manifest that differs from the stored object.
func helmsPart(w, applied Wiring) *Wiring {
	part := &Wiring{Selector: maps.Clone(w.Selector)}
	maps.DeleteFunc(part.Selector, func(key, _ string) bool { return !has(applied.Selector, key) })
	for _, p := range w.Ports {
		// A target that equals its port may be a default, which the manifest does not have.
		if last, listed := applied.port(p); listed && last.Target != intstr.FromInt32(p.Port) {
			part.Ports = append(part.Ports, p)
		}
	}
	return part
}

// Applying returns what the Service's owner has applied, once this write is in.
func (s Service) Applying(write Write) Wiring {
	applied := Wiring{Selector: s.applyingSelector(write)}
	for _, p := range write.Ports {
		live, _ := s.Live.port(p)
		last, wasApplied := s.Applied().port(p)
		var sent Port
		if write.Manifest != nil {
			sent, _ = write.Manifest.port(p)
		}
		switch {
		case p.Target != live.Target:
		case sent.Target != intstr.IntOrString{}:
			p.Target = sent.Target
		case wasApplied:
			p.Target = last.Target
		case sent.Port == 0:
			continue // Haldane had kept it
		}
		applied.Ports = append(applied.Ports, p)
	}
	return applied
}

func (s Service) applyingSelector(write Write) map[string]string {
	if len(write.Selector) == 0 {
		return nil
	}
	last, selector := s.Applied().Selector, map[string]string{}
	var sent map[string]string
	if write.Manifest != nil {
		sent = write.Manifest.Selector
	}
	for key, value := range write.Selector {
		switch {
		case !hasValue(s.Live.Selector, key, value) || (has(sent, key) && !pinning(key)):
			selector[key] = value
		case has(last, key):
			selector[key] = last[key]
		}
	}
	// A label that the bridge left out would be back if the manifest still had it.
	for key, value := range last {
		if sent == nil && !has(s.Live.Selector, key) && !has(selector, key) {
			selector[key] = value
		}
	}
	return selector
}

func has(labels map[string]string, key string) bool {
	_, found := labels[key]
	return found
}

func hasValue(labels map[string]string, key, value string) bool {
	return has(labels, key) && labels[key] == value
}
