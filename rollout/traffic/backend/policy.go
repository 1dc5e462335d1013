package backend

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// revisionLabel says which of several Istio control planes reads an object.
const revisionLabel = "istio.io/rev"

// Target is a Service that a policy names, or one of its ports or subsets.
type Target struct{ Namespace, Service, Section string }

// Policy is as much of one as tells whether a copy is needed.
type Policy struct {
	// ObjectMeta has only those labels that a copy needs.
	metav1.ObjectMeta
	Targets []Target
	// Digest covers all that a copy shares with it.
	Digest string
	// MadeFor names the user's Deployment, for a copy.
	MadeFor string
	// Subsets has the labels of each that a DestinationRule declares.
	Subsets map[string]map[string]string
	// Binding is set only for a TargetGroupBinding.
	Binding *Binding
}

// Read cuts a policy down.
func (k Kind) Read(meta metav1.Object, spec map[string]any) Policy {
	p := Policy{ObjectMeta: metav1.ObjectMeta{
		Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: meta.GetUID(), ResourceVersion: meta.GetResourceVersion(),
		CreationTimestamp: meta.GetCreationTimestamp(), DeletionTimestamp: meta.GetDeletionTimestamp(),
		Labels: pick(meta.GetLabels(), func(key string) bool { return key == revisionLabel }),
	}}
	if meta.GetLabels()[hold.Label] == hold.Group {
		p.MadeFor = meta.GetAnnotations()[workload.DeploymentAnnotation]
	}
	rest := maps.Clone(spec)
	for _, field := range referenceFields() {
		for _, ref := range objects(spec[field]) {
			if target, found := referenced(ref, p.Namespace); found {
				p.Targets = append(p.Targets, target)
			}
		}
		delete(rest, field)
	}
	if k.namesHost() {
		p.Subsets = subsetLabels(spec)
		if target, found := hosted(text(spec, "host"), p.Namespace); found {
			for _, target.Section = range append([]string{""}, slices.Sorted(maps.Keys(p.Subsets))...) {
				p.Targets = append(p.Targets, target)
			}
		}
		delete(rest, "host")
		widenSubsets(rest)
	}
	encoded, _ := json.Marshal([]any{rest, p.Labels}) // it was decoded from JSON
	p.Digest = fmt.Sprintf("%.8x", sha256.Sum256(encoded))
	return p
}

// Retarget returns the spec of a copy, which names one Service in place of another, and nothing else.
func (k Kind) Retarget(spec map[string]any, namespace, from, to string) map[string]any {
	spec = runtime.DeepCopyJSON(spec)
	for _, field := range referenceFields() {
		var kept []any
		for _, ref := range objects(spec[field]) {
			if target, found := referenced(ref, namespace); found && target.Namespace == namespace && target.Service == from {
				ref["name"], kept = to, append(kept, ref)
			}
		}
		if _, isList := spec[field].([]any); len(kept) == 0 {
			delete(spec, field)
		} else if isList {
			spec[field] = kept
		}
	}
	if k.namesHost() {
		widenSubsets(spec)
		spec["host"] = to + strings.TrimPrefix(text(spec, "host"), from)
	}
	return spec
}

// referenceFields hold one reference, or a list of them. The last is AWS's.
func referenceFields() []string { return []string{"targetRef", "targetRefs", "targetReference"} }

func (k Kind) namesHost() bool {
	return k.Resource.GroupResource() == DestinationRules().Resource.GroupResource()
}

func text(o object, key string) string {
	value, _ := o[key].(string)
	return value
}

func referenced(ref object, namespace string) (Target, bool) {
	isService := cmp.Or(text(ref, "kind"), "Service") == "Service" && slices.Contains([]string{"", "core"}, text(ref, "group"))
	return Target{cmp.Or(text(ref, "namespace"), namespace), text(ref, "name"), text(ref, "sectionName")}, isService
}

// hosted reads a host as Istio does: a name with no dot is in the rule's namespace, and any other must be written in full.
// A wildcard covers the groups' Services as it is.
func hosted(host, namespace string) (Target, bool) {
	switch parts := strings.Split(host, "."); {
	case host == "" || strings.HasPrefix(host, "*"):
	case len(parts) == 1:
		return Target{Namespace: namespace, Service: host}, true
	case len(parts) > 3 && parts[2] == "svc":
		return Target{Namespace: parts[1], Service: parts[0]}, true
	}
	return Target{}, false
}

// sections lists what the policy names of a Service. The empty section is all of it.
func (p *Policy) sections(namespace, service string) (sections []string) {
	for _, target := range p.Targets {
		if target.Namespace == namespace && target.Service == service {
			sections = append(sections, target.Section)
		}
	}
	return sections
}
