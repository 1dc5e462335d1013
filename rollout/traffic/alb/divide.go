package alb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// AWS's limits for one action.
const (
	maxWeight       = 999
	maxTargetGroups = 5
)

// Step is the finest share that weights up to 999 can give at any percentage.
const Step rollout.Percent = 10

const (
	// stickySeconds is how long stickyCookie keeps a client with its target group.
	stickySeconds = 60 * 60
	// defaultTargetSeconds is AWS's for a target group's own cookie.
	defaultTargetSeconds = 24 * 60 * 60
)

func dialect() edit.Dialect {
	return edit.Dialect{
		Service: func(group edit.Object) string { return edit.Text(group, "serviceName") },
		Rename:  func(group edit.Object, service string) { group["serviceName"] = service },
		Slot:    func(group edit.Object) any { return fmt.Sprint(group["servicePort"]) },
		// This is the most for a Service before it is divided, as into 998, 1 and 1.
		MaxWeight: maxWeight + 1,
	}
}

// divide splits the Service's target groups in each action, and writes those that have changed.
func divide(e *edit.Edit, actions []action) error {
	lists, untouched := make([]edit.List, len(actions)), make([]bool, len(actions))
	for i, a := range actions {
		lists[i] = edit.List{Path: a.path(), Rule: edit.Object{"name": a.key, groupsKey: a.config()[groupsKey]}, Key: groupsKey}
		untouched[i] = !listsGroup(e, a) && !e.Shared(a.key)
	}
	leading, err := e.DivideWithStandby(dialect(), lists)
	if err != nil {
		return err
	}
	for i, a := range actions {
		if leading[i] == nil && untouched[i] {
			continue
		}
		a.config()[groupsKey] = lists[i].Rule[groupsKey]
		original, _ := e.Recall(a.key)
		if untouched[i] {
			original = a.text
		}
		if err := write(e, a, original); err != nil {
			return err
		}
	}
	return nil
}

func listsGroup(e *edit.Edit, a action) bool {
	return slices.ContainsFunc(a.groups(), func(group edit.Object) bool { return e.IsGroup(dialect().Service(group)) })
}

// write puts the owner's own text back once the action says the same again.
func write(e *edit.Edit, a action, original string) error {
	stick(e, a, original)
	if err := check(e, a); err != nil && !e.Restoring() {
		return err
	}
	if original != "" && listsGroup(e, a) {
		e.Keep(a.key, original)
	}
	switch {
	case a.is(a.text):
	case a.is(original):
		edit.Annotate(e.Route, a.key, original, true)
	default:
		edit.Annotate(e.Route, a.key, a.String(), true)
	}
	return nil
}

func check(e *edit.Edit, a action) error {
	if len(a.groups()) > maxTargetGroups {
		return fmt.Errorf("%s: with the canary and control there would be %d target groups, but AWS allows %d; remove some from the action",
			a.path(), len(a.groups()), maxTargetGroups)
	}
	for _, group := range a.groups() {
		if weight, _ := edit.Integer(group, "weight"); weight > maxWeight {
			return fmt.Errorf("%s: an exact %s needs weights above AWS's maximum of %d; use smaller or rounder weights for the target groups", a.path(), e.Percent, maxWeight)
		}
	}
	// The controller reads a Service's authentication only for an action with one target group.
	for key, value := range e.ServiceAnnotations {
		if strings.HasPrefix(key, prefix+"auth-") && e.Route.GetAnnotations()[key] != value {
			return fmt.Errorf("metadata.annotations: the ALB would stop authenticating requests once they are split, because its auth annotations are "+
				"on the Service %s; move those that begin with %sauth- to the Ingress", e.Service, prefix)
		}
	}
	return nil
}

// stick turns the action's stickiness on while the split needs it, and then sets it back. The owner's own is left alone.
func stick(e *edit.Edit, a action, original string) {
	label := "sticky " + a.key
	_, noted := e.Recall(label)
	if was, ok := parseAction(a.key, original); ok && noted && !e.Shared(label) {
		if delete(a.config(), stickinessKey); was.config()[stickinessKey] != nil {
			a.config()[stickinessKey] = was.config()[stickinessKey]
		}
	}
	// AWS refuses an action with several target groups, if one of them is sticky and the action is not.
	seconds := targetStickiness(e.Route, e.Split)
	if e.StickyCookie != "" && len(e.Parts()) > 1 {
		seconds = cmp.Or(seconds, stickySeconds)
	}
	if seconds > 0 && listsGroup(e, a) && (!a.sticky() || e.Shared(label)) {
		a.config()[stickinessKey] = edit.Object{"enabled": true, "durationSeconds": seconds}
		e.Keep(label, "")
	}
	// A cookie holds even for a target group of weight 0. Main's pods are about to go when the canary has all the traffic.
	if _, canary, _ := e.Weights(); a.sticky() && canary == rollout.Whole {
		a.config()[groupsKey] = edit.Array(slices.DeleteFunc(a.groups(), func(group edit.Object) bool { return dialect().Service(group) == e.Services.Main }))
	}
}

// targetStickiness is how many seconds the Service's target group keeps a client with one pod, or 0.
func targetStickiness(ingress *unstructured.Unstructured, split traffic.Split) int64 {
	attributes := map[string]string{}
	for pair := range strings.SplitSeq(setting(ingress, split, "target-group-attributes"), ",") {
		key, value, _ := strings.Cut(pair, "=")
		attributes[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if attributes["stickiness.enabled"] != "true" {
		return 0
	}
	seconds, _ := strconv.ParseInt(attributes["stickiness."+cmp.Or(attributes["stickiness.type"], "lb_cookie")+".duration_seconds"], 10, 32)
	return cmp.Or(max(seconds, 0), defaultTargetSeconds)
}
