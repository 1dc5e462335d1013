package gatewayapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// previewWeight marks the rules that send picked requests to the canary. A lone backend's weight means
// nothing, and a name cannot be relied on: before Gateway API 1.4 the standard schema drops it.
const previewWeight int64 = 999_983

func isPreview(e *edit.Edit, d edit.Dialect, rule edit.Object) bool {
	backends := edit.Objects(rule["backendRefs"])
	if len(backends) != 1 {
		return false
	}
	weight, _ := edit.Integer(backends[0], "weight")
	return weight == previewWeight && e.IsGroup(d.Service(backends[0]))
}

// preview adds a copy of each of the Service's rules for each picker. A copy wins by its extra header,
// and comes last so that it loses a tie with a rule of the owner's.
func (k Kind) preview(e *edit.Edit, d edit.Dialect, lists []edit.List, leading []edit.Object) error {
	var want []edit.Object
	for i, list := range lists {
		if leading[i] == nil {
			continue
		}
		for _, picker := range e.Pickers() {
			rule, err := k.picking(list, picker)
			if err != nil {
				return err
			}
			backend := d.Renamed(leading[i], e.Services.Canary)
			backend["weight"] = previewWeight
			rule["backendRefs"] = []any{backend}
			want = append(want, rule)
		}
	}
	ours := func(rule edit.Object) bool { return isPreview(e, d, rule) }
	var have []edit.Object
	for _, rule := range edit.Objects(e.Spec["rules"]) {
		if ours(rule) {
			have = append(have, edit.Copy(rule, "name"))
		}
	}
	if edit.Equal(have, want) {
		return nil
	}
	next := 0
	for _, rule := range want {
		for taken := true; taken; {
			next++
			taken = slices.ContainsFunc(lists, func(list edit.List) bool { return list.Rule["name"] == e.RuleName(next) })
		}
		rule["name"] = e.RuleName(next)
	}
	e.Replace(e.Spec, "rules", ours, want)
	return nil
}

// picking copies a rule, without its mirrors, for the requests that also pass the picker's test.
func (k Kind) picking(list edit.List, picker edit.Picker) (edit.Object, error) {
	rule := edit.Copy(list.Rule, "name")
	filters := slices.DeleteFunc(edit.Objects(rule["filters"]), func(filter edit.Object) bool { return filter["type"] == "RequestMirror" })
	if rule["filters"] = edit.Array(filters); len(filters) == 0 {
		delete(rule, "filters")
	}
	matches := edit.Objects(rule["matches"])
	if len(matches) == 0 {
		matches = []edit.Object{{}}
	}
	for i, match := range matches {
		path, headers := fmt.Sprintf("%s.matches[%d].headers", list.Path, i), edit.Objects(match["headers"])
		if slices.ContainsFunc(headers, func(h edit.Object) bool { return strings.EqualFold(edit.Text(h, "name"), picker.Header) }) {
			return nil, picker.Clash(path)
		}
		if len(headers) >= maxEntries {
			return nil, fmt.Errorf("%s: Gateway API allows at most %d; remove one, or remove the Canary's %s", path, maxEntries, picker.Field)
		}
		test := edit.Object{"type": "Exact", "name": picker.Header, "value": picker.Value}
		if picker.Regexp {
			test["type"] = "RegularExpression"
		}
		match["headers"] = edit.Array(append(headers, test))
		if k == HTTPRoute && match["path"] == nil {
			match["path"] = edit.Object{"type": "PathPrefix", "value": "/"}
		}
	}
	rule["matches"] = edit.Array(matches)
	return rule, nil
}
