package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
)

// Happen takes one event: something that a user does, or that befalls the controller.
func (w *world) Happen(event []string) {
	args := event[1:]
	rest := strings.Join(args, " ")
	switch event[0] {
	case "app":
		w.createApp()
	case "canary": // the fields to merge into its spec
		w.apply(`{apiVersion: %s, kind: Canary, metadata: {name: shop}, spec: {deployment: shop, %s}}`, v1alpha1.APIVersion, rest)
	case "route": // the Service that it leads to
		w.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop},
			spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: %s, port: 80}]}]}}`, rest)
	case "other-route": // a kind and its API version, a name, and the fields of its spec
		w.apply(`{kind: %s, apiVersion: %s, metadata: {name: %s}, spec: {%s}}`, args[0], args[1], args[2], strings.Join(args[3:], " "))
	case "label": // a Service, and its labels
		w.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {%s}}}`, args[0], strings.Join(args[1:], " "))
	case "stranger": // the labels of another workload's pod
		w.apply(`{apiVersion: v1, kind: Pod, metadata: {name: stranger, labels: {%s}}, spec: {containers: [{name: app}]}}`, rest)
	case "select": // the version that the Service is for
		w.apply(`{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {version: %s}}}`, rest)
	case "service": // its name, and the fields to merge into its spec
		w.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}`, args[0], strings.Join(args[1:], " "))
	case "cut": // the version that the first release had cut from the selector
		w.cutSelector(rest)
	case "template":
		w.apply(`{apiVersion: %s, kind: AnalysisTemplate, metadata: {name: queue}, spec: {minDuration: 2m, maxDuration: 4m,
			metrics: [{name: queue, gauge: {query: queue}, tolerance: {relative: 50%%}}]}}`, v1alpha1.APIVersion)
	case "metrics":
		w.store.bad.Store(rest == "bad")
	case "worse": // the ReplicaSet whose metrics are bad
		w.store.worse.Store(&rest)
	case "deploy": // a tag, and perhaps another ConfigMap
		template := pods(args[0], append(args, "settings")[1], "")
		w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {template: %s}}`, template)
	case "policy", "spec", "label-app", "opt-out", "other-canary", "exports", "searches", "in-force":
		w.fleetEvent(event[0], rest)
	case "by-helm":
		w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, annotations: {meta.helm.sh/release-name: shop}}}`)
	case "admit": // a write to the Deployment, which may never be stored
		w.admit("Deployment", "shop", false)
	case "crd", "tls", "quota-policy", "rights", "backend", "gke", "show":
		w.backendEvent(event[0], rest)
	case "ingress", "subsets", "bind":
		w.routerEvent(event[0], args)
	case "group": // a pipeline's: its role, and its percent
		w.createGroup(args[0], args[1])
	case "percent": // the same, for a group that exists
		w.apply(`{apiVersion: apps/v1, kind: Deployment,
			metadata: {name: shop-%s, annotations: {haldane.dev/canary-percent: %q}}}`, args[0], args[1])
	case "command":
		w.command(rest)
	case "release": // a tag, and perhaps one more item for its objects
		w.release(args[0], strings.Join(args[1:], " "))
	case "config":
		w.configure(args[0], args[1:])
	case "delete":
		require.True(w.t, w.api.Delete(args[0], args[1]), "there is no %s", rest)
	case "restore": // the kinds that the backup has
		w.api.Restore("shop", args...)
	case "job":
		require.Positive(w.t, w.api.EndJobs(rest == "succeeds"), "no job runs")
	case "changes":
		w.tellChanges()
	case "undo-to":
		w.run()
		w.say("an undo would restore %q", typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status.UndoTo)
	case "warning":
		w.run()
		status := typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status
		w.say("%s, with the warning %v", status.State, status.Warning)
	case "list":
		w.list(args)
	default:
		w.befall(event[0], rest)
	}
}

func (w *world) befall(what, rest string) {
	switch what {
	case "quietly":
		w.quiet = true
	case "allow-releases":
		w.api.Rules = chartRules(w.t, true)
	case "after":
		w.pass(rest)
	case "upgrade-kubernetes":
		w.api.AddPodDefault("newField", "its default")
	case "shard", "team", "cached":
		w.shardEvent(what, rest)
	case "restart":
		w.stop()
		w.controller = nil
	case "delay": // the watch on a kind
		w.delayed = append(w.delayed, rest)
	case "deliver":
		w.delayed = nil
	case "refuse": // a verb and a kind, once
		w.faults = append(w.faults, fault{rest, func(r fakeapi.Request, _ func() error) error {
			return apierrors.NewForbidden(r.Resource.GroupResource(), r.Name, errors.New("a policy says no"))
		}})
	case "lose": // the reply to a verb and a kind, once
		w.faults = append(w.faults, fault{rest, func(_ fakeapi.Request, serve func() error) error {
			require.NoError(w.t, serve())
			return errors.New("the connection broke")
		}})
	default:
		require.Fail(w.t, "unknown event", what)
	}
}

// pass lets time go by, a second at a time.
func (w *world) pass(duration string) {
	length, err := time.ParseDuration(duration)
	require.NoError(w.t, err)
	w.run()
	for range length / time.Second {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		w.run()
	}
}

func (w *world) apply(format string, args ...any) {
	require.NoError(w.t, w.api.Apply(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")))
}

func (w *world) list(kinds []string) {
	for _, kind := range kinds {
		var names []string
		for _, o := range w.api.List(kind) {
			names = append(names, o.GetName())
		}
		w.say("%s: %v", kind, names)
	}
}

// ownedBy is a manifest's field.
func (w *world) ownedBy(kind, name string) string {
	owner := w.api.Get(kind, name)
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]",
		owner.GetAPIVersion(), kind, name, owner.GetUID())
}

func pods(tag, config, annotations string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: shop, track: main, version: %[1]s}, annotations: {team: sales, %[3]s}},
		spec: {containers: [{name: app, image: "shop:%[1]s", envFrom: [{configMapRef: {name: %[2]s}}]%[4]s}]}}`, tag, config, annotations, portsOf(tag))
}

// deployment has the defaults that an API server would add.
func deployment(template string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 4, progressDeadlineSeconds: 600,
		strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%%, maxUnavailable: 25%%}},
		selector: {matchLabels: {app: shop, track: main}}, template: %s}}`, template)
}

func (w *world) createApp() {
	w.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {haldane.dev/track: "false"}}, data: {colour: red}}`)
	w.apply(`{apiVersion: v1, kind: Service, metadata: {name: shop},
		spec: {selector: {app: shop, track: main}, ports: [{port: 80, targetPort: 80}]}}`)
	w.apply("%s", deployment(pods("v1", "settings", "")))
}

func (w *world) createGroup(role, percent string) {
	w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop-%[1]s, annotations: {haldane.dev/canary-percent: %[2]q}},
		spec: {replicas: 0, selector: {matchLabels: {app: shop, track: %[1]s}},
		template: {metadata: {labels: {app: shop, track: %[1]s}},
		spec: {containers: [{name: app, image: "shop:%[1]s"}]}}}}`, role, percent)
}

// command fills in what admission would.
func (w *world) command(action string) {
	at := typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status
	w.apply(`{apiVersion: %s, kind: Command, metadata: {name: %s-%d, %s},
		spec: {canary: shop, action: %s, requestedBy: user, rollout: %q, phase: %q}}`,
		v1alpha1.APIVersion, action, len(w.api.List("Command"))+1, w.ownedBy("Canary", "shop"), action, at.Rollout, at.Phase)
}

// release pushes an image together with blue settings, as `haldane release create` would. Its digests are keyed if there is a key.
func (w *world) release(tag, object string) {
	sequence := int32(len(w.api.List("Release")) + 1)
	name, copied := release.Name("shop", sequence), release.CopyName("settings", tag)
	content := podconfig.Content(map[string]any{"data": map[string]any{"colour": "blue"}})
	var key release.Key
	if secret := w.api.Get(podconfig.Secret, release.KeyRef().Name); secret != nil {
		key = release.KeyIn(secret.Object)
	}
	digest := key.Seal(release.ConfigDigest(map[podconfig.Ref]map[string]any{{Kind: podconfig.ConfigMap, Name: "settings"}: content}))
	render := func(phase, annotations string) string {
		main := deployment(pods(tag, "settings", fmt.Sprintf("%s: %q, %s", release.ConfigKey, digest, annotations)))
		return fmt.Sprintf(`{phases: [%s], deployment: %s, config: [{kind: ConfigMap, name: settings, copy: %s}], objects: [%s]}`,
			phase, main, copied, object)
	}
	w.apply(`{apiVersion: %s, kind: Release, metadata: {name: %s, %s},
		spec: {deployment: shop, sequence: %d, name: %s, renders: [%s, %s]}}`,
		v1alpha1.APIVersion, name, w.ownedBy("Deployment", "shop"), sequence, tag,
		render("first, canary-20", ""), render("stable", release.DigestKey+": "+key.Stamp(tag)))
	w.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {colour: blue}}`, copied, w.ownedBy("Release", name))
}

// metricsStore has one gauge, which is nine times as high in a bad canary.
type metricsStore struct {
	bad     atomic.Bool
	worse   atomic.Pointer[string]
	exports exports
}

func (s *metricsStore) Fetch(_ context.Context, q providers.Query) (providers.Answer, error) {
	if q.Kind == providers.Inventory {
		return s.exports.inventory(q)
	}
	group, value := fmt.Sprint(q.Matchers), 1.0
	if worse := s.worse.Load(); s.bad.Load() && strings.Contains(group, "shop-canary") || worse != nil && strings.Contains(group, *worse) {
		value = 9
	}
	series := providers.Series{ID: group, Pod: group}
	for at := q.From.Add(q.Step); !at.After(q.To) && q.Kind == providers.Gauge; at = at.Add(q.Step) {
		series.Samples = append(series.Samples, providers.Sample{Time: at, Value: value})
	}
	return providers.Answer{Series: []providers.Series{series}}, nil
}

func (*metricsStore) Interval(context.Context, providers.Query) (time.Duration, error) {
	return 10 * time.Second, nil
}

func (*metricsStore) Missing(context.Context, providers.Query) ([]string, error) { return nil, nil }
