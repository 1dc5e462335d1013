package cluster

import (
	"reflect"

	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Memo keeps what one app's steps would work out again and again, since a rollout takes dozens and few change much.
type Memo struct{ results map[any]any }

type recalled[I, V any] struct {
	inputs I
	result V
}

// Forget is for an app at rest, which should cost little memory.
func (m *Memo) Forget() { m.results = nil }

// Recall returns what compute gave when it was last called under this key with the same inputs, or else calls it.
// It must depend on nothing but the key and the inputs, and nobody may change those or its result.
// A cached object is replaced and never changed, so a pointer to one stands for its content.
func Recall[K, I comparable, V any](a *App, key K, inputs I, compute func() V) V {
	return recall(a.memo, key, inputs, func(x, y I) bool { return x == y }, compute)
}

// RecallDeep is Recall for inputs that must be compared by their content, which costs far more.
func RecallDeep[K comparable, I, V any](a *App, key K, inputs I, compute func() V) V {
	return recall(a.memo, key, inputs, func(x, y I) bool { return reflect.DeepEqual(x, y) }, compute)
}

func recall[K comparable, I, V any](m *Memo, key K, inputs I, same func(x, y I) bool, compute func() V) V {
	if last, found := m.results[key].(*recalled[I, V]); found && same(last.inputs, inputs) {
		return last.result
	}
	result := compute()
	if m.results == nil {
		m.results = map[any]any{}
	}
	m.results[key] = &recalled[I, V]{inputs, result}
	return result
}

// versionOf has a template's labels and ports.
func (a *App) versionOf(template workload.Template) bridge.Version {
	return Recall(a, template, struct{}{}, func() bridge.Version { return bridge.VersionOf(template) })
}

// ApprovedUses is the config that the approved template names.
func (a *App) ApprovedUses() podconfig.Uses {
	if a.Approved == a.Main.Template {
		return a.Main.Uses
	}
	return Recall(a, "uses", a.Approved, func() podconfig.Uses { return podconfig.UsesOf(a.Approved.Fields()["spec"]) })
}

// Router is the app's Routing as text.
func (a *App) Router() string {
	routing := a.Routing()
	return Recall(a, "router", routing, routing.String)
}

// ParseRouting reverses Router.
func (a *App) ParseRouting(router string) policy.Routing {
	if router == "" {
		return policy.Routing{}
	}
	return Recall(a, [1]string{router}, struct{}{}, func() policy.Routing { return policy.ParseRouting(router) })
}

// HashWithoutRestarts is the template's. The annotations must be the same in each call.
func (a *App) HashWithoutRestarts(template workload.Template, restartAnnotations []string) string {
	return Recall(a, [1]workload.Template{template}, struct{}{}, func() string { return template.HashWithoutRestarts(restartAnnotations) })
}
