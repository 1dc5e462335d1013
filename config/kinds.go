package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// ClusterTemplateKind is the kind of a template that every namespace may use.
const ClusterTemplateKind = "ClusterAnalysisTemplate"

func ownKinds() []string {
	return []string{"AnalysisTemplate", "Canary", ClusterTemplateKind, "ClusterCanaryPolicy", "ClusterSchedule", "Command", "Release", "Rollout"}
}

// add files one document, or one item of a list, under its kind.
func (m *Manifests) add(file loadedFile, at Origin, value any) {
	fields, isObject := value.(map[string]any)
	if !isObject {
		m.refuse(at, "", "is not a Kubernetes object, which is a map with an apiVersion and a kind")
		return
	}
	object := unstructured.Unstructured{Object: fields}
	apiVersion := object.GetAPIVersion()
	at.Kind, at.Namespace, at.Name = object.GetKind(), object.GetNamespace(), object.GetName()
	group, _, _ := strings.Cut(apiVersion, "/")
	file.groups[group] = true
	duplicates := at.place(at.written.Duplicates())
	// Of two objects with no --- between them, the first would be lost unseen.
	swallowed := slices.IndexFunc(duplicates, func(fault document.Fault) bool { return fault.Field == "kind" })
	items, hasItems := fields["items"].([]any)
	switch {
	case swallowed >= 0:
		m.Unreadable = append(m.Unreadable, duplicates[swallowed])
	case strings.HasSuffix(at.Kind, "List") && hasItems:
		m.addItems(file, at, apiVersion, items)
	case isOtherFormat(fields, file.InFolder && at.Document == 1):
		m.Others = append(m.Others, fmt.Sprintf("the file %.253q", at.File))
	case at.Kind == "":
		m.refuse(at, "kind", "is missing; every object needs an apiVersion and a kind")
	case meantForUs(apiVersion, at.Kind):
		m.addOwn(at, apiVersion, fields)
	case apiVersion == "":
		m.refuse(at, "apiVersion", "is missing; every object needs an apiVersion and a kind")
	default:
		m.addOther(at, apiVersion, fields)
	}
}

// isOtherFormat tells a template's tests, or another tool's file in a folder, from an object that lacks its kind.
// A later document may be the tail of an object that a stray --- has cut off.
func isOtherFormat(fields map[string]any, opensFileInFolder bool) bool {
	has := func(key string) bool { return fields[key] != nil }
	if slices.ContainsFunc([]string{"apiVersion", "kind", "metadata", "spec"}, has) {
		return false
	}
	return opensFileInFolder || (has("template") && has("tests"))
}

// addOther keeps the kinds that a Canary refers to, and of the rest only the name.
func (m *Manifests) addOther(at Origin, apiVersion string, fields map[string]any) {
	m.Others = append(m.Others, fmt.Sprintf("%.63s %.253q", at.Kind, at.Name))
	switch group, _, _ := strings.Cut(apiVersion, "/"); {
	case group == "apps" && at.Kind == "Deployment":
		decodeInto(&m.Deployments, at, fields, false)
	case group == "v1" && at.Kind == "Service":
		decodeInto(&m.Services, at, fields, false)
	case group == "v1" && at.Kind == "Namespace":
		decodeInto(&m.Namespaces, at, fields, false)
	case group == "autoscaling" && at.Kind == "HorizontalPodAutoscaler":
		decodeInto(&m.Autoscalers, at, fields, false)
	}
}

func (m *Manifests) addItems(file loadedFile, list Origin, apiVersion string, items []any) {
	for i, item := range items {
		at := Origin{File: list.File, Document: list.Document, written: list.written.Find(fmt.Sprintf("items[%d]", i))}
		// The API server leaves the kind out of a typed list's items.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.Kind, "List"), apiVersion
		}
		m.add(file, at, item)
	}
}

// meantForUs takes in one of our kinds under a mistyped group, which would otherwise be skipped as valid.
func meantForUs(apiVersion, kind string) bool {
	group, _, grouped := strings.Cut(strings.ToLower(apiVersion), "/")
	if group == v1alpha1.Group {
		return true
	}
	near := !grouped || strings.Contains(group, "haldane") || editDistance(group, v1alpha1.Group) <= 2
	return near && slices.Contains(ownKinds(), kind)
}

func (m *Manifests) addOwn(at Origin, apiVersion string, fields map[string]any) {
	if apiVersion != v1alpha1.APIVersion {
		m.refuse(at, "apiVersion", "%.80q is not known; write %s", apiVersion, v1alpha1.APIVersion)
		return
	}
	switch at.Kind {
	case "Canary":
		decodeInto(&m.Canaries, at, fields, true)
	case "AnalysisTemplate", ClusterTemplateKind:
		decodeInto(&m.Templates, at, fields, true)
	case "ClusterCanaryPolicy":
		decodeInto(&m.Policies, at, fields, true)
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
		if len(records[0].Faults) > 0 {
			m.refuse(at, "kind", "only the daemon creates Rollouts, and it did not create this one; write a Canary instead")
		}
		m.addOther(at, apiVersion, fields)
	default:
		m.refuse(at, "kind", "%s has no such kind; %s", v1alpha1.Group, Suggest(at.Kind, ownKinds()))
	}
}

// decodeInto adds the object to the list, less the fields that do not fit its type. Unless it is strict,
// unknown and repeated fields are no fault, and nor is an octal number.
func decodeInto[T any](list *[]Manifest[T], at Origin, fields map[string]any, strict bool) {
	if strict {
		octals := at.place(at.written.Octals())
		at.Faults = append(at.place(at.written.Duplicates()), octals...)
		for _, octal := range octals {
			at.lost = append(at.lost, octal.Field)
		}
	} else {
		delete(fields, "status")
	}
	object := new(T)
	kept, _ := json.Marshal(form{&at, strict}.fit(fields, reflect.TypeFor[T](), nil)) // decoded JSON always encodes
	if err := json.Unmarshal(kept, object); err != nil {
		at.Faults = append(at.Faults, at.Fault("", "%v", err))
	}
	*list = append(*list, Manifest[T]{object, at})
}
