package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/record"
)

// zoning has the zones of an app's pods while it is judged. They come from its Service's EndpointSlices, which need
// no right to read nodes, and are listed again only when the pods have changed.
type zoning struct {
	of    podCensus
	zones map[string]string
}

type podCensus struct {
	attempt int
	// servingSince is among them since a Service that is pinned lists only main's pods.
	servingSince       time.Time
	running, available rollout.Counts
}

func (z *zoning) observe(ctx context.Context, a *cluster.App, state rollout.State, seen *rollout.Observed) map[string]string {
	judged := state.Stage == rollout.Scaling || state.Stage == rollout.Verifying
	if !judged || a.Service == nil || len(a.Latest().Spec.Templates) == 0 {
		*z = zoning{}
		return nil
	}
	census := podCensus{
		state.Number, state.Phases[state.Phase].ServingAt,
		rollout.Counts{Main: seen.Main.Running, Canary: seen.Canary.Running, Control: seen.Control.Running},
		rollout.Counts{Main: seen.Main.Available, Canary: seen.Canary.Available, Control: seen.Control.Available},
	}
	if census == z.of {
		return z.zones
	}
	var found discoveryv1.EndpointSliceList
	if err := a.Client.List(ctx, &found, slicesOfPods(a)); err != nil {
		// Zones only sharpen the comparison, so nothing waits for them.
		a.Host.Log().Warn("could not read the pods' zones", zap.Error(err))
		return z.zones
	}
	*z = zoning{census, map[string]string{}}
	for _, slice := range found.Items {
		for _, endpoint := range slice.Endpoints {
			if pod, zone := endpoint.TargetRef, ptr.Deref(endpoint.Zone, ""); pod != nil && zone != "" {
				z.zones[pod.Name] = zone
			}
		}
	}
	return z.zones
}

// slicesOfPods selects the EndpointSlices that list the app's pods. A Service that is pinned to main leaves the groups' pods to their own Services.
func slicesOfPods(a *cluster.App) client.ListOption {
	name := a.Service.Name
	if a.Service.Bridge.Note.PinnedTo() == "" {
		return client.MatchingLabels{discoveryv1.LabelServiceName: name}
	}
	names := []string{name, record.GroupName(name, rollout.Canary), record.GroupName(name, rollout.Control)}
	in, _ := labels.NewRequirement(discoveryv1.LabelServiceName, selection.In, names) // a Service's name is a valid label value
	return client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*in)}
}

// unevenService says why a Service that reaches the app does not spread requests evenly over its pods, if one does not.
func unevenService(a *cluster.App) string {
	versions := a.MainPodLabels()
	for _, s := range a.Nearby() {
		selects := func(pod map[string]string) bool { return !cluster.Misses(s.Selector, pod) }
		if s.MadeFor != "" || len(s.Selector) == 0 || !slices.ContainsFunc(versions, selects) {
			continue
		}
		if setting := unevenSetting(s, s == a.Service); setting != "" {
			return "Service " + s.Name + " " + setting
		}
	}
	return ""
}

// unevenSetting passes over a second Service that is headless, which is mostly there for peers or for scrapes.
func unevenSetting(s *cluster.Service, own bool) string {
	b := &s.Backend
	switch topology := b.Annotations[corev1.AnnotationTopologyMode] + b.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]; {
	case b.Affinity == corev1.ServiceAffinityClientIP:
		return "has sessionAffinity: ClientIP, which keeps each client with one pod"
	case ptr.Deref(b.Internal, "") == corev1.ServiceInternalTrafficPolicyLocal:
		return "has internalTrafficPolicy: Local, which keeps requests on their node"
	case s.NodeLocal:
		return "has externalTrafficPolicy: Local, which divides requests by node"
	case ptr.Deref(b.Distribution, "") != "":
		return "has trafficDistribution, which keeps requests near their caller"
	case topology != "" && !strings.EqualFold(topology, "disabled"):
		return "has topology-aware routing, which keeps requests in their zone"
	case b.Labels["istio.io/persistent-session"]+b.Labels["istio.io/persistent-session-header"]+b.Annotations["traefik.ingress.kubernetes.io/service.sticky.cookie"] != "":
		return "has sticky sessions, which keep each client with one pod"
	case b.Headless && own:
		return "is headless, so each client picks its own pod"
	}
	return ""
}
