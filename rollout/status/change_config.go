package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// The bounds on a change, in bytes.
const (
	maxName  = 300
	maxValue = 1500
)

// Config has the keys and values of ConfigMaps and Secrets. One whose content is not known has nil.
type Config map[podconfig.Ref]map[string]string

// ConfigChanges lists the keys that differ, with a ConfigMap's values and never a Secret's. An object whose
// name differs only by a hash or a version at its end, as those from kustomize's generators do, is taken for the same one.
func ConfigChanges(before, after Config) (changes []Change) {
	byName := func(x, y podconfig.Ref) int { return cmp.Compare(x.String(), y.String()) }
	gone := slices.DeleteFunc(slices.SortedFunc(maps.Keys(before), byName), func(ref podconfig.Ref) bool {
		_, stays := after[ref]
		return stays
	})
	for _, ref := range slices.SortedFunc(maps.Keys(after), byName) {
		was, existed := before[ref]
		if i := slices.IndexFunc(gone, func(old podconfig.Ref) bool { return stem(old) == stem(ref) }); !existed && i >= 0 {
			was, existed = before[gone[i]], true
			gone = slices.Delete(gone, i, i+1)
		}
		if existed && was == nil || after[ref] == nil {
			changes = append(changes, Change{Object: ref.String(), Verb: verbFor(existed, true)})
		} else {
			changes = append(changes, changedKeys(ref, was, after[ref])...)
		}
	}
	for _, ref := range gone {
		changes = append(changes, Change{Object: ref.String(), Verb: removed})
	}
	return changes
}

func stem(ref podconfig.Ref) podconfig.Ref {
	const hashLength = 10 // kustomize's, which may have no digit
	cut := strings.LastIndex(ref.Name, "-")
	if suffix := ref.Name[cut+1:]; cut > 0 && (len(suffix) == hashLength || strings.ContainsAny(suffix, "0123456789")) {
		ref.Name = ref.Name[:cut]
	}
	return ref
}

func changedKeys(ref podconfig.Ref, before, after map[string]string) (changes []Change) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, existed := before[key]
		is, exists := after[key]
		if existed == exists && was == is {
			continue
		}
		c := Change{Object: ref.String(), Field: key, Verb: verbFor(existed, exists), Hidden: true}
		if ref.Kind == podconfig.ConfigMap {
			c.Before, c.After = differingParts(asText(was), asText(is))
		}
		changes = append(changes, c)
	}
	return changes
}

func asText(value string) string {
	if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return fmt.Sprintf("(%s of binary data)", Count(len(value), "byte"))
	}
	return value
}

func isConfig(c Change) bool {
	kind, _, _ := strings.Cut(c.Object, " ")
	return kind == podconfig.ConfigMap || kind == podconfig.Secret
}

// differingParts cuts two values down to the lines that only one has, and a long line to where the two begin to differ.
func differingParts(before, after string) (was, is string) {
	was, is = linesOnlyIn(before, after), linesOnlyIn(after, before)
	if was+is == "" {
		was, is = before, after // the lines were only moved
	}
	const context = 60
	same := 0
	for same < min(len(was), len(is)) && was[same] == is[same] {
		same++
	}
	if max(len(was), len(is)) > maxValue && same > context {
		was, is = "…"+strings.ToValidUTF8(was[same-context:], ""), "…"+strings.ToValidUTF8(is[same-context:], "")
	}
	return rollout.ClipTo(was, maxValue), rollout.ClipTo(is, maxValue)
}

func linesOnlyIn(text, other string) string {
	shared := map[string]int{}
	for line := range strings.SplitSeq(other, "\n") {
		shared[line]++
	}
	var own []string
	for line := range strings.SplitSeq(text, "\n") {
		if shared[line]--; shared[line] < 0 {
			own = append(own, line)
		}
	}
	return strings.Join(own, "\n")
}
