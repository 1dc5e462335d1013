package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Overlay merges each of a profile's objects into the one of its kind and name, as `kubectl patch` would, or else adds it.
func (o Objects) Overlay(profile Objects) (Objects, error) {
	merged := slices.Clone(o)
	for _, patch := range profile {
		i := slices.IndexFunc(merged, func(base *unstructured.Unstructured) bool {
			wanted, found := identify(patch), identify(base)
			wanted.namespace, found.namespace = cmp.Or(wanted.namespace, found.namespace), cmp.Or(found.namespace, wanted.namespace)
			return found == wanted
		})
		if i < 0 {
			merged = append(merged, patch)
			continue
		}
		text, err := merge(merged[i], patch)
		if merged[i] = (&unstructured.Unstructured{}); err == nil {
			err = merged[i].UnmarshalJSON(text)
		}
		if err != nil && patch.GetKind() == "Secret" {
			return nil, fmt.Errorf("%s cannot be merged", Title(patch))
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be merged: %w", Title(patch), err)
		}
	}
	return merged, nil
}

func merge(base, patch *unstructured.Unstructured) ([]byte, error) {
	baseText, _ := json.Marshal(base) // decoded JSON always encodes
	patchText, _ := json.Marshal(patch)
	if typed, err := scheme.Scheme.New(base.GroupVersionKind()); err == nil {
		return strategicpatch.StrategicMergePatch(baseText, patchText, typed)
	}
	return jsonpatch.MergePatch(baseText, patchText)
}
