package bridges

import (
	"context"
	"errors"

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
// One that no longer has the user's labels or ports is removed too, and made again in the next step.
func keepScraped(ctx context.Context, a *cluster.App, services []*cluster.Service) error {
	var errs []error
	wanted := map[string]string{}
	for _, s := range services {
		if s.Discovery == "" || s.Bridge.Note.PinnedTo() != rollout.PinMain || s.Bridge.Note.Deployment != a.Name {
			continue
		}
		name, ports := workload.ScrapeName(s.Name), a.PortsFor(s, rollout.Canary)
		wanted[name] = cluster.Digest(s.Discovery, ports)
		if a.Cluster.Services.Get(a.Namespace, name) == nil {
			errs = append(errs, createForScrapes(ctx, a, s, ports, wanted[name]))
		}
	}
	for _, made := range cluster.ByAge(a.Cluster.Services.ByKey(cluster.OfGroups(a.Namespace, a.Name))) {
		if digest, found := wanted[made.Name]; made.Role == scrapeRole && (!found || digest != made.Discovery) {
			errs = append(errs, a.Client.Remove(ctx, a.Cluster.Services.GVK, made))
		}
	}
	return errors.Join(errs...)
}

func createForScrapes(ctx context.Context, a *cluster.App, s *cluster.Service, ports []corev1.ServicePort, digest string) error {
	var users corev1.Service
	if err := a.Client.Get(ctx, s.Name, &users); err != nil {
		return err
	}
	found, notes := cluster.FoundBy(users.Labels, users.Annotations)
	notes = labels.Merge(notes, labels.Set{workload.DeploymentAnnotation: a.Name, cluster.DiscoveryAnnotation: digest})
	service := &corev1.Service{
		ObjectMeta: groups.Metadata(a, workload.ScrapeName(s.Name), scrapeRole, notes),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Ports: ports,
			Selector: labels.Merge(a.Main.Spec.Selector.MatchLabels, labels.Set{workload.OwnerLabel: string(a.Main.UID)}),
		},
	}
	service.Labels = labels.Merge(found, service.Labels)
	return a.Client.Create(ctx, service)
}
