// Package workload names pod templates. It works on raw JSON, so that fields which this build does
// not know still count, and a newer Kubernetes library changes no name.
package workload

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/golang/snappy"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// RestartedAt is the annotation by which kubectl restarts a Deployment.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// maxPacked bounds an unpacked template, above what Kubernetes stores of any object.
const maxPacked = 4 << 20

// Template is a pod template as canonical JSON: keys sorted, without pod-template-hash or empty metadata.
// Names that users have stored depend on this form, so it can never change.
type Template string

// TemplateOf returns the pod template of a Deployment, ReplicaSet or anything else with a spec.template.
func TemplateOf(object map[string]any) Template {
	template, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template")
	fields, _ := template.(map[string]any)
	return TemplateFrom(fields)
}

// TemplateFrom makes a decoded pod template canonical.
func TemplateFrom(fields map[string]any) Template {
	if fields == nil {
		return ""
	}
	return canonical(runtime.DeepCopyJSON(fields))
}

// ParseTemplate makes a pod template's JSON canonical.
func ParseTemplate(text []byte) Template { return canonical(Template(text).Fields()) }

func canonical(fields map[string]any) Template {
	unstructured.RemoveNestedField(fields, "metadata", "labels", "pod-template-hash")
	// Older API servers write null timestamps where newer ones write nothing.
	dropNulls(fields)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		for key, value := range metadata {
			if inner, ok := value.(map[string]any); ok && len(inner) == 0 {
				delete(metadata, key)
			}
		}
	}
	text, _ := json.Marshal(fields) // decoded JSON always encodes
	return Template(text)
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if inner == nil {
				delete(value, key)
			}
			dropNulls(inner)
		}
	case []any:
		for _, inner := range value {
			dropNulls(inner)
		}
	}
}

// Fields decodes the template afresh, so the caller may change the result.
func (t Template) Fields() map[string]any {
	fields := map[string]any{}
	_ = kjson.Unmarshal([]byte(t), &fields) // the empty Template has no fields
	return fields
}

// Hash is long enough that nobody can craft a template to match an approved one.
func (t Template) Hash() string {
	// A step asks for it many times, and a copy of the text would cost more than the sum.
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(string(t)), len(t)))
	return hex.EncodeToString(sum[:16])
}

// Name is the revision's name: the start of its hash.
func (t Template) Name() string { return RevisionName(t.Hash()) }

// RevisionName returns the name that goes with a hash.
func RevisionName(hash string) string { return hash[:12] }

// HashWithoutRestarts is the hash of the template without the annotations that only restart its pods.
func (t Template) HashWithoutRestarts(restartAnnotations []string) string {
	keys := append(slices.Clip(restartAnnotations), RestartedAt)
	if t != "" && !slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(string(t), key) }) {
		return t.Hash()
	}
	fields := t.Fields()
	for _, key := range keys {
		unstructured.RemoveNestedField(fields, "metadata", "annotations", key)
	}
	return canonical(fields).Hash()
}

// Restarted returns the template as `kubectl rollout restart` would leave it.
func (t Template) Restarted(at time.Time) Template {
	fields := t.Fields()
	_ = unstructured.SetNestedField(fields, at.UTC().Format(time.RFC3339), "metadata", "annotations", RestartedAt) // the API server has checked its shape
	return canonical(fields)
}

// Labels returns the labels of the template's pods.
func (t Template) Labels() map[string]string {
	labels, _, _ := unstructured.NestedStringMap(t.Fields(), "metadata", "labels")
	return labels
}

// Images returns those of the template's containers.
func (t Template) Images() (images []string) {
	containers, _, _ := unstructured.NestedSlice(t.Fields(), "spec", "containers")
	for _, item := range containers {
		container, _ := item.(map[string]any)
		image, _ := container["image"].(string)
		images = append(images, image)
	}
	return images
}

// Annotation returns one of the annotations of the template's pods.
func (t Template) Annotation(key string) string {
	value, _, _ := unstructured.NestedString(t.Fields(), "metadata", "annotations", key)
	return value
}

// Extends reports whether t differs from base only by added fields, as after an upgrade of
// Kubernetes that brings a new default.
func (t Template) Extends(base Template) bool {
	return base != "" && len(t) > len(base) && contains(t.Fields(), base.Fields())
}

func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, ok := whole.(map[string]any)
		for key, value := range part {
			ok = ok && contains(fields[key], value)
		}
		return ok
	case []any:
		items, ok := whole.([]any)
		return ok && slices.EqualFunc(items, part, contains)
	}
	return reflect.DeepEqual(whole, part)
}

// Pack makes the template small enough for an annotation, where it is stored, so Unpack must always read this form.
// Deflate would take a megabyte of memory for each call.
func (t Template) Pack() string {
	return base64.StdEncoding.EncodeToString(snappy.Encode(nil, []byte(t)))
}

// UnpackTemplate reverses Pack.
func UnpackTemplate(packed string) (Template, error) {
	block, err := base64.StdEncoding.DecodeString(packed)
	if size, _ := snappy.DecodedLen(block); size > maxPacked {
		err = fmt.Errorf("it exceeds the limit of %d MiB", maxPacked>>20)
	}
	if err == nil {
		block, err = snappy.Decode(nil, block)
	}
	if err != nil {
		return "", fmt.Errorf("unpacking a pod template: %w", err)
	}
	return Template(block), nil
}
