package alb

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

const (
	groupsKey     = "targetGroups"
	stickinessKey = "targetGroupStickinessConfig"
)

// action is one that forwards to target groups.
type action struct {
	// key is its annotation's, and text its value there. One that Haldane is adding has no text yet.
	key, text string
	body      edit.Object
}

func forwardTo(name, service string, port any) action {
	group := edit.Object{"serviceName": service, "servicePort": port, "weight": int64(1)}
	return action{key: actionPrefix + name, body: edit.Object{"type": "forward", "forwardConfig": edit.Object{groupsKey: []any{group}}}}
}

// parseAction is not ok for any other type of action, or for one that the controller would refuse.
func parseAction(key, text string) (a action, ok bool) {
	var body any
	if kjson.Unmarshal([]byte(text), &body) != nil {
		return a, false
	}
	a = action{key: key, text: text}
	a.body, _ = respell(body).(edit.Object)
	groups := a.groups()
	if len(groups) == 1 && groups[0]["weight"] == nil {
		groups[0]["weight"] = int64(1) // it needs one as soon as it has company
	}
	weightless := slices.ContainsFunc(groups, func(group edit.Object) bool { return group["weight"] == nil })
	return a, edit.Text(a.body, "type") == "forward" && len(groups) > 0 && !weightless
}

// respell gives the keys that Haldane reads their documented spelling. The controller ignores case, and Argo Rollouts writes capitals.
func respell(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = respell(item)
		}
	case edit.Object:
		known := []string{"type", "forwardConfig", groupsKey, "serviceName", "servicePort", "weight", stickinessKey, "enabled", "durationSeconds"}
		respelled := edit.Object{}
		for key, item := range value {
			if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
				key = known[i]
			}
			respelled[key] = respell(item)
		}
		return respelled
	}
	return value
}

// usersActions lists all of an Ingress's, but for Haldane's own.
func usersActions(ingress *unstructured.Unstructured) (actions []action) {
	annotations := ingress.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(key, actionPrefix) || IsOwn(key) {
			continue
		}
		if a, ok := parseAction(key, annotations[key]); ok {
			actions = append(actions, a)
		}
	}
	return actions
}

// activeActions are those of the user's that a backend names.
func activeActions(ingress *unstructured.Unstructured) []action {
	all := backends(ingress)
	return slices.DeleteFunc(usersActions(ingress), func(a action) bool {
		return !slices.ContainsFunc(all, func(b edit.Object) bool { return namesAction(b) && actionPrefix+edit.Text(b, "name") == a.key })
	})
}

func (a action) config() edit.Object   { return edit.Child(a.body, "forwardConfig") }
func (a action) groups() []edit.Object { return edit.Objects(a.config()[groupsKey]) }
func (a action) sticky() bool          { return edit.Child(a.config(), stickinessKey)["enabled"] == true }
func (a action) path() string          { return "metadata.annotations[" + a.key + "]" }

func (a action) String() string {
	text, _ := json.Marshal(a.body) // it was decoded from JSON
	return string(text)
}

// is reports whether a text says the same as the action does now.
func (a action) is(text string) bool {
	other, ok := parseAction(a.key, text)
	return ok && edit.Equal(a.body, other.body)
}
