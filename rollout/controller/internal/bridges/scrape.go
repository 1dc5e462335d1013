package bridges

import (
	"context"
	"errors"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// scrapeRole names a Service that no request is sent to. Prometheus often finds pods through the user's Service, by its labels
// or annotations. While that is pinned to main, this one has the same, and selects the groups' pods.
const scrapeRole rollout.Role = "scrape"

// keepScraped gives each Service that is pinned to main its Service for scrapes, and removes the others.
func keepScraped(ctx context.Context, a *cluster.App, services []*cluster.Service) error {
	wanted := map[string]*cluster.Service{}
	for _, s := range services {
		if s.Discoverable && s.Bridge.Note.PinnedTo() == rollout.PinMain && s.Bridge.Note.Deployment == a.Name {
			wanted[workload.ScrapeName(s.Name)] = s
		}
	}
	var errs []error
	for _, made := range cluster.ByAge(a.Cluster.Services.ByKey(cluster.OfGroups(a.Namespace, a.Name))) {
		if made.Role == scrapeRole && wanted[made.Name] == nil {
			errs = append(errs, a.Client.Remove(ctx, a.Cluster.Services.GVK, made))
		}
	}
	for _, s := range services {
		if name := workload.ScrapeName(s.Name); wanted[name] != nil && a.Cluster.Services.Get(a.Namespace, name) == nil {
			errs = append(errs, createForScrapes(ctx, a, name, s))
		}
	}
	return errors.Join(errs...)
}

func createForScrapes(ctx context.Context, a *cluster.App, name string, s *cluster.Service) error {
	var users corev1.Service
	if err := a.Client.Get(ctx, s.Name, &users); err != nil {
		return err
	}
	maps.DeleteFunc(users.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, cluster.ScrapeAnnotations) })
	// kubectl prunes by the second, and looks at no owner.
	maps.DeleteFunc(users.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, "haldane.dev/") || strings.HasPrefix(key, "applyset.kubernetes.io/")
	})
	service := &corev1.Service{
		ObjectMeta: groups.Metadata(a, name, scrapeRole, labels.Merge(users.Annotations, labels.Set{workload.DeploymentAnnotation: a.Name})),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Ports: a.PortsFor(s, rollout.Canary),
			Selector: labels.Merge(a.Main.Spec.Selector.MatchLabels, labels.Set{workload.OwnerLabel: string(a.Main.UID)}),
		},
	}
	service.Labels = labels.Merge(users.Labels, service.Labels)
	return a.Client.Create(ctx, service)
}
