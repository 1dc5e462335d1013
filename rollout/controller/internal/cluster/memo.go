package cluster

import (
	"reflect"

	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Memo keeps what one app's steps would work out again and again, since a rollout takes about a hundred and few change much.
type Memo struct{ results map[any]recalled }

type recalled struct{ inputs, result any }

// Forget is for an app at rest, which should cost little memory.
func (m *Memo) Forget() { m.results = nil }

// Recall returns what compute gave when it was last called under this key with equal inputs, or else calls it.
// It must depend on nothing but the key and the inputs, and nobody may change those or its result.
func Recall[K comparable, V any](a *App, key K, inputs any, compute func() V) V {
	if last, found := a.memo.results[key]; found && reflect.DeepEqual(last.inputs, inputs) {
		result, _ := last.result.(V) // a nil error has no type
		return result
	}
	result := compute()
	if a.memo.results == nil {
		a.memo.results = map[any]recalled{}
	}
	a.memo.results[key] = recalled{inputs, result}
	return result
}

// versionOf has a template's labels and ports.
func (a *App) versionOf(template workload.Template) bridge.Version {
	return Recall(a, template, nil, func() bridge.Version { return bridge.VersionOf(template) })
}

// ApprovedUses is the config that the approved template names.
func (a *App) ApprovedUses() podconfig.Uses {
	return Recall(a, "uses", a.Approved, func() podconfig.Uses { return podconfig.UsesOf(a.Approved.Fields()["spec"]) })
}

// HashWithoutRestarts is the template's.
func (a *App) HashWithoutRestarts(template workload.Template, restartAnnotations []string) string {
	return Recall(a, [1]workload.Template{template}, restartAnnotations, func() string { return template.HashWithoutRestarts(restartAnnotations) })
}

// Router is the app's Routing as text.
func (a *App) Router() string {
	routing := a.Routing()
	return Recall(a, "router", routing, routing.String)
}

// ParseRouting reverses Router.
func (a *App) ParseRouting(router string) policy.Routing {
	return Recall(a, [1]string{router}, nil, func() policy.Routing { return policy.ParseRouting(router) })
}
