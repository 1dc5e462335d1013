package workload

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// CompactLabels are labels that are kept of very many objects. The smallest map takes ten times the room of one of these.
type CompactLabels []label

type label struct{ key, value string }

var _ labels.Labels = CompactLabels(nil)

// Compact returns the labels in the order of their keys.
func Compact(all map[string]string) CompactLabels {
	if len(all) == 0 {
		return nil
	}
	compact := make(CompactLabels, 0, len(all))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		compact = append(compact, label{key, all[key]})
	}
	return compact
}

// All yields each key with its value.
func (c CompactLabels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, l := range c {
			if !yield(l.key, l.value) {
				return
			}
		}
	}
}

// Lookup implements [labels.Labels], as do Has and Get.
func (c CompactLabels) Lookup(key string) (value string, exists bool) {
	if i := slices.IndexFunc(c, func(l label) bool { return l.key == key }); i >= 0 {
		return c[i].value, true
	}
	return "", false
}

// Has reports whether the key exists.
func (c CompactLabels) Has(key string) bool {
	_, exists := c.Lookup(key)
	return exists
}

// Get is empty for a key that does not exist.
func (c CompactLabels) Get(key string) string {
	value, _ := c.Lookup(key)
	return value
}
