package status

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Change is one field or key that differs.
type Change = v1alpha1.Change

// The verbs of a change.
const (
	added   = "added"
	removed = "removed"
	changed = "changed"
)

// harmlessField lists the strings that anyone may see. Every other may be a secret: a variable, an argument, a header, an annotation.
var harmlessField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((containers|initContainers)\[[^\]]*\]\.(image|imagePullPolicy|resources\..*|ports\[[^\]]*\]\.protocol|envFrom` +
		`|env\[[^\]]*\]\.valueFrom\.(configMap|secret)KeyRef\.(name|key))|volumes\[[^\]]*\]\.(configMap\.name|secret\.secretName)` +
		`|labels\.(version|app\.kubernetes\.io/version|helm\.sh/chart|tags\.datadoghq\.com/version)` +
		`|serviceAccountName|serviceAccount|priorityClassName|runtimeClassName|restartPolicy|dnsPolicy|annotations\.kubectl\.kubernetes\.io/restartedAt)$`)
})

// compareTemplates compares an attempt's template with the one approved before it. It is false where either is gone.
func (a App) compareTemplates(r *v1alpha1.Rollout) ([]Change, bool) {
	before, after := a.templateOf(r.Spec.Previous), a.templateOf(r.Spec.Revision)
	for _, pushed := range a.Releases {
		if after == "" && pushed.Name == r.Spec.Release && len(pushed.Spec.Renders) > 0 {
			after = release.Template(release.RenderFor(pushed.Spec, rollout.StablePhase))
		}
	}
	if before == "" || after == "" {
		return nil, false
	}
	return Ordered(ChangesBetween(before, after)), true
}

func (a App) templateOf(revision string) workload.Template {
	revision = rollout.TemplateName(revision)
	for _, template := range []workload.Template{a.Template, a.approvedTemplate()} {
		if template != "" && template.Name() == revision {
			return template
		}
	}
	return a.retained[revision]
}

// ChangesBetween lists the differences between two pod templates, with their values. The digests that a Release stamps are left out.
func ChangesBetween(before, after workload.Template) []Change {
	return slices.DeleteFunc(changedFields(fieldsOf(before), fieldsOf(after)), func(c Change) bool {
		return c.Field == "annotations."+release.DigestKey || c.Field == "annotations."+release.ConfigKey
	})
}

// ManifestChanges names the fields in which two versions of an object differ. Either may be nil.
func ManifestChanges(object string, before, after map[string]any) []Change {
	if before == nil || after == nil {
		return []Change{{Object: object, Verb: verbFor(before != nil, after != nil)}}
	}
	was, is := map[string]any{}, map[string]any{}
	flatten(was, "", before)
	flatten(is, "", after)
	changes := changedFields(was, is)
	for i, c := range changes {
		changes[i] = Change{Object: object, Field: c.Field, Verb: c.Verb}
	}
	return changes
}

// ChangesToLive names the fields that a manifest sets to something else than the object has. Its other fields may be defaults.
func ChangesToLive(object string, live, manifest map[string]any) []Change {
	return slices.DeleteFunc(ManifestChanges(object, live, manifest), func(c Change) bool { return c.Verb == removed })
}

func changedFields(was, is map[string]any) (changes []Change) {
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		before, after := write(was[path]), write(is[path])
		if before == after || before+after == "{}" && hasFields(all, path) {
			continue
		}
		c := Change{Field: rollout.ClipTo(path, maxName), Verb: verbFor(before != "", after != "")}
		c.Hidden = !harmlessField().MatchString(path) && (!plain(was[path]) || !plain(is[path]))
		c.Before, c.After = differingParts(before, after)
		if strings.HasPrefix(path, "annotations.checksum") {
			c = Change{Field: c.Field, Verb: c.Verb} // a chart's digest of its config tells a reader nothing
		}
		changes = append(changes, c)
	}
	return changes
}

func verbFor(was, is bool) string {
	switch {
	case !was:
		return added
	case !is:
		return removed
	}
	return changed
}

func isImage(c Change) bool { return c.Object == "" && strings.HasSuffix(c.Field, "].image") }

func isMetadata(c Change) bool {
	kind, _, _ := strings.Cut(strings.TrimPrefix(c.Field, "metadata."), ".")
	return !isConfig(c) && (kind == "labels" || kind == "annotations")
}

// Ordered puts images first, then config, then settings, and labels and annotations last.
func Ordered(changes []Change) []Change {
	rank := func(c Change) int {
		return slices.Index([]bool{isImage(c), isConfig(c), c.Object == "" && !isMetadata(c), !isMetadata(c), true}, true)
	}
	return slices.SortedStableFunc(slices.Values(changes), func(x, y Change) int { return rank(x) - rank(y) })
}

// hasFields reports whether an empty object is filled on the other side, where its fields say all.
func hasFields(all map[string]any, path string) bool {
	for other := range all {
		if strings.HasPrefix(other, path+".") {
			return true
		}
	}
	return false
}

// Redact leaves out the values that may be secret, and shortens the rest.
func Redact(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Hidden {
			c.Before, c.After = "", ""
		}
		changes[i].Before, changes[i].After = rollout.ClipTo(c.Before, maxName), rollout.ClipTo(c.After, maxName)
	}
	return changes
}

func plain(value any) bool {
	switch value.(type) {
	case nil, bool, int64, float64:
		return true
	}
	return false
}

func write(value any) string {
	if text, isText := value.(string); isText && text != "" || value == nil {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // decoded JSON always encodes
	return strings.TrimSpace(text.String())
}

func fieldsOf(template workload.Template) map[string]any {
	fields := map[string]any{}
	for _, part := range template.Fields() { // metadata and spec, which share no key
		flatten(fields, "", part)
	}
	return fields
}

func flatten(into map[string]any, path string, value any) {
	if object, _ := value.(map[string]any); len(object) > 0 {
		for key, inner := range object {
			flatten(into, strings.TrimPrefix(path+"."+key, "."), inner)
		}
		return
	}
	named := byName(value)
	for name, item := range named {
		flatten(into, path+"["+name+"]", item)
	}
	if len(named) == 0 {
		into[path] = value
	}
}

// byName returns nil unless the value is a list whose items each have a name of their own.
func byName(value any) map[string]any {
	items, _ := value.([]any)
	named := map[string]any{}
	for _, item := range items {
		object, _ := item.(map[string]any)
		name, _ := object["name"].(string)
		if name == "" || named[name] != nil {
			return nil
		}
		rest := maps.Clone(object)
		delete(rest, "name")
		named[name] = rest
	}
	return named
}
