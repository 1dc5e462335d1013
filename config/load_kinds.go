package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const clusterTemplateKind = "ClusterAnalysisTemplate"

func ownKinds() []string {
	return []string{"AnalysisTemplate", "Canary", clusterTemplateKind, "ClusterSchedule", "Command", "Release", "Rollout"}
}

// add files one document, or one item of a list, under its kind.
func (m *Manifests) add(at origin, value any) {
	fields, isObject := value.(map[string]any)
	if !isObject {
		m.unreadable = append(m.unreadable, at.fault("", "is not a Kubernetes object, which is a map with an apiVersion and a kind"))
		return
	}
	object := unstructured.Unstructured{Object: fields}
	apiVersion := object.GetAPIVersion()
	at.kind, at.namespace, at.name = object.GetKind(), object.GetNamespace(), object.GetName()
	group, _, _ := strings.Cut(apiVersion, "/")
	m.reading().groups[group] = true
	if m.findSwallowed(at) {
		return
	}
	items, hasItems := fields["items"].([]any)
	switch {
	case strings.HasSuffix(at.kind, "List") && hasItems:
		m.addItems(at, apiVersion, items)
	case m.isOtherFormat(at, fields):
		m.Others = append(m.Others, fmt.Sprintf("the file %.253q", at.file))
	case at.kind == "":
		m.unreadable = append(m.unreadable, at.fault("kind", "is missing; every object needs an apiVersion and a kind"))
	case meantForUs(apiVersion, at.kind):
		m.addOwn(at, apiVersion, fields)
	case apiVersion == "":
		m.unreadable = append(m.unreadable, at.fault("apiVersion", "is missing; every object needs an apiVersion and a kind"))
	default:
		m.addOther(at, apiVersion, fields)
	}
}

// isOtherFormat tells a template's tests, or another tool's file in a folder, from an object that lacks its kind.
// A later document may be the tail of an object that a stray --- has cut off.
func (m *Manifests) isOtherFormat(at origin, fields map[string]any) bool {
	has := func(key string) bool { return fields[key] != nil }
	if slices.ContainsFunc([]string{"apiVersion", "kind", "metadata", "spec"}, has) {
		return false
	}
	return has("template") && has("tests") || m.reading().inFolder && at.document == 1
}

// addOther keeps the kinds that a Canary refers to, and of the rest only the name.
func (m *Manifests) addOther(at origin, apiVersion string, fields map[string]any) {
	m.Others = append(m.Others, fmt.Sprintf("%.63s %.253q", at.kind, at.name))
	switch group, _, _ := strings.Cut(apiVersion, "/"); {
	case group == "apps" && at.kind == "Deployment":
		decodeInto(&m.deployments, at, fields, false)
	case group == "v1" && at.kind == "Service":
		decodeInto(&m.services, at, fields, false)
	case group == "autoscaling" && at.kind == "HorizontalPodAutoscaler":
		decodeInto(&m.autoscalers, at, fields, false)
	}
}

// findSwallowed reports two objects with no --- between them, of which the first would be lost unseen.
func (m *Manifests) findSwallowed(at origin) bool {
	kinds := 0
	for i := 0; at.node != nil && i < len(at.node.Content); i += 2 {
		if key := at.node.Content[i]; key.Value == "kind" {
			if kinds++; kinds > 1 {
				m.unreadable = append(m.unreadable, at.faultAt(key.Line, "kind", "is a duplicate field; put --- between two objects"))
				return true
			}
		}
	}
	return false
}

func (m *Manifests) addItems(list origin, apiVersion string, items []any) {
	nodes, _ := descend(list.node, "items")
	for i, item := range items {
		at := origin{file: list.file, document: list.document, linesBefore: list.linesBefore}
		if nodes != nil && nodes != list.node && i < len(nodes.Content) {
			at.node = nodes.Content[i]
		}
		// The API server leaves the kind out of a typed list's items.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.kind, "List"), apiVersion
		}
		m.add(at, item)
	}
}

// meantForUs takes in one of our kinds under a mistyped group, which would otherwise be skipped as valid.
func meantForUs(apiVersion, kind string) bool {
	group, _, grouped := strings.Cut(strings.ToLower(apiVersion), "/")
	if group == v1alpha1.Group {
		return true
	}
	return slices.Contains(ownKinds(), kind) && (!grouped || strings.Contains(group, "haldane") || editDistance(group, v1alpha1.Group) <= 2)
}

func (m *Manifests) addOwn(at origin, apiVersion string, fields map[string]any) {
	if apiVersion != v1alpha1.APIVersion {
		m.unreadable = append(m.unreadable, at.fault("apiVersion", "%.80q is not known; write %s", apiVersion, v1alpha1.APIVersion))
		return
	}
	switch at.kind {
	case "Canary":
		decodeInto(&m.Canaries, at, fields, true)
	case "AnalysisTemplate", clusterTemplateKind:
		decodeInto(&m.Templates, at, fields, true)
	case "ClusterSchedule":
		decodeInto(&m.Schedules, at, fields, true)
	case "Command":
		decodeInto(&m.Commands, at, fields, true)
	case "Release":
		// `haldane release` writes these, and admission checks them.
		m.addOther(at, apiVersion, fields)
	case "Rollout":
		// Only the daemon writes these, but one may be in an export, or be mistaken for Argo's.
		var records []Manifest[v1alpha1.Rollout]
		decodeInto(&records, at, fields, true)
		if len(records[0].faults) > 0 {
			m.unreadable = append(m.unreadable, at.fault("kind", "only the daemon writes a Rollout, and this is not one of its records; write a Canary"))
		}
		m.addOther(at, apiVersion, fields)
	default:
		m.unreadable = append(m.unreadable, at.fault("kind", "%s has no such kind; %s", v1alpha1.Group, suggest(at.kind, ownKinds())))
	}
}

// decodeInto adds the object to the list, less the fields that do not fit its type. Unless it is strict,
// unknown and repeated fields are no fault.
func decodeInto[T any](list *[]Manifest[T], at origin, fields map[string]any, strict bool) {
	if strict {
		at.findRepeats(at.node, nil)
	} else {
		delete(fields, "status")
	}
	object := new(T)
	kept, _ := json.Marshal(form{&at, strict}.fit(fields, reflect.TypeFor[T](), nil)) // decoded JSON always encodes
	if err := json.Unmarshal(kept, object); err != nil {
		at.faults = append(at.faults, at.fault("", "%v", err))
	}
	*list = append(*list, Manifest[T]{object, at})
}
