package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
)

// Versions describes the app as its Services see it.
func (a *App) Versions() bridge.App {
	app := bridge.App{
		Name: a.Name, Selector: a.Main.Spec.Selector.MatchLabels, Next: a.versionOf(a.Wanted()), Coming: a.comingServices(),
		Routed: a.Routed, Pins: a.Pins, Preview: a.PreviewService(), SharedLabel: a.Settings.PodSelectorLabel,
		Managed: a.Management() == rollout.Managed, Released: !a.Adopted && a.Canary == nil,
		Rolling: !a.Main.Spec.Paused || (a.Latest() != nil && rollout.Stage(a.Latest().Status.Stage).Active()),
	}
	for _, r := range a.Active() {
		app.Main = append(app.Main, r.version())
	}
	app.Main = bridge.WithApproved(app.Main, a.Approved)
	for _, role := range Roles() {
		app.Groups = append(app.Groups, a.groupVersions(role)...)
	}
	return app
}

// PreviewService is empty where the Canary names none.
func (a *App) PreviewService() string {
	if a.Routing().Service == "" {
		return ""
	}
	return a.Canary.Spec.Traffic.PreviewService
}

// Nearby returns the user's Services that are guarded for the app or could be meant for its pods, oldest first.
func (a *App) Nearby() []*Service {
	if a.nearby != nil {
		return a.nearby
	}
	// A Deployment's selector never changes.
	type inputs struct {
		services uint64
		main     types.UID
	}
	key := OfNamespace(a.Namespace)
	given := inputs{services: a.Cluster.Services.Edition(key)}
	if a.Main != nil {
		given.main = a.Main.UID
	}
	a.nearby = Recall(a, "nearby", given, func() []*Service {
		return append([]*Service{}, ByAge(a.Cluster.Services.Where(key, func(s *Service) bool {
			return (a.Main != nil && s.maySelect(a.Main)) || slices.Contains(s.Apps(), a.Name)
		}))...)
	})
	return a.nearby
}

// ServicesOfMain names the user's Services that select main's pods, or did until the Deployment went.
func (a *App) ServicesOfMain() (names []string) {
	for _, s := range a.Nearby() {
		selects := func(pod map[string]string) bool { return !Misses(s.Selector, pod) }
		if slices.Contains(s.Apps(), a.Name) || slices.ContainsFunc(a.AllPodLabels(), selects) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Among adds to the app the pods of other workloads that bear on a selector. It lists them from the API server's cache.
func (a *App) Among(ctx context.Context, app bridge.App, selector map[string]string) (bridge.App, error) {
	var pods corev1.PodList
	err := a.Client.List(ctx, &pods, client.MatchingLabels(app.Scope(selector)), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	return app.Among(pods.Items), err
}

// Shared reports whether a Service of the user's also leads to another workload's pods.
func (a *App) Shared(ctx context.Context, service string) (bool, error) {
	s := a.Cluster.Services.Get(a.Namespace, service)
	if s == nil || a.Main == nil {
		return false, nil
	}
	app, err := a.Among(ctx, a.Versions(), s.Selector)
	return s.Bridge.Shared(app), err
}

// groupVersions goes by the pods once a group's ReplicaSet is gone, since they have traffic until they are told to stop.
func (a *App) groupVersions(role rollout.Role) (versions []bridge.Version) {
	for _, r := range ByAge(a.Cluster.ReplicaSets.ByKey(OfDeployment(a.Namespace, record.GroupName(a.Name, role)))) {
		if !r.Idle {
			versions = append(versions, r.version())
		}
	}
	if len(versions) > 0 {
		return versions
	}
	for _, pod := range ByAge(a.Cluster.Pods.ByKey(a.Key())) {
		if pod.Role == role && pod.Running {
			versions = append(versions, pod.Version)
		}
	}
	return versions
}

func (r *ReplicaSet) version() bridge.Version {
	return bridge.Version{Hash: r.Hash, Labels: r.PodLabels, Ports: r.Ports, Available: r.Available}
}

func (a *App) comingServices() map[string]bridge.Wiring {
	if a.Release == nil {
		return nil
	}
	coming := map[string]bridge.Wiring{}
	for _, item := range release.RenderFor(a.Release.Spec, rollout.StablePhase).Objects {
		var service corev1.Service
		if item.Resource == "services" && runtime.DefaultUnstructuredConverter.FromUnstructured(release.Decode(&item.Manifest).Object, &service) == nil {
			coming[service.Name] = bridge.WiringOf(&service.Spec)
		}
	}
	return coming
}

// PortsFor returns a Service's ports with the targets that lead to one group's pods.
func (a *App) PortsFor(s *Service, role rollout.Role) []corev1.ServicePort {
	app := a.Versions()
	version := app.Main[0]
	switch role {
	case rollout.Canary:
		version = app.Next
	case rollout.Control:
		version = a.versionOf(a.Approved)
	}
	return bridge.PortsFor(s.Bridge, s.Ports, app, version)
}
