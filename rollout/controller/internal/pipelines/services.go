package pipelines

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
)

// reserved finds a Service of someone else's that has the name of main's.
func (p *Pipeline) reserved() *cluster.Service {
	for _, services := range p.services {
		if _, foreign := services.Find(cluster.MainRole); foreign != nil {
			return foreign
		}
	}
	return nil
}

// serviceMisfit says why a group's Service would not reach that group's pods alone, as the user's reaches main's.
func (p *Pipeline) serviceMisfit(services groups.Services, role rollout.Role) rollout.Cause {
	group, users := p.groups[role], p.app.Cluster.Services.Get(p.app.Namespace, services.Users)
	_, theirs := services.Find(role)
	selector, field := labels.Set(group.Pipeline.Selector), "Deployment "+group.Name+": spec.selector.matchLabels"
	if theirs != nil {
		selector, field = theirs.Selector, "Service "+theirs.Name+": spec.selector"
	}
	strangers := p.app.AllPodLabels()
	for _, other := range p.groups {
		if other != group && other.Pipeline != nil {
			strangers = append(strangers, other.Pipeline.PodLabels)
		}
	}
	switch {
	case cluster.Misses(selector, group.Pipeline.PodLabels):
		return rollout.Because(rollout.ReasonSelectorMatchesNothing,
			"%s {%s} matches none of Deployment %s's pods; fix it, or delete the Service so that Haldane creates one", field, selector, group.Name)
	case slices.ContainsFunc(strangers, func(pod map[string]string) bool { return !cluster.Misses(selector, pod) }):
		return rollout.Because(rollout.ReasonGroupsOverlap,
			"%s {%s} matches another group's pods too; add a label that only these pods have, such as track: %s", field, selector, role)
	case theirs == nil || users == nil:
		return rollout.Cause{}
	}
	for _, port := range users.Ports {
		if !slices.ContainsFunc(theirs.Ports, func(their corev1.ServicePort) bool { return their.Port == port.Port && their.Name == port.Name }) {
			return rollout.Because(rollout.ReasonPortMissing, "Service %s: spec.ports has no port %d named %q, as Service %s has; "+
				"add it, or delete the Service so that Haldane creates one", theirs.Name, port.Port, port.Name, p.record.Service)
		}
	}
	return rollout.Cause{}
}

// endpoints counts the ready pods behind a group's Service, and says whether Haldane has to make or mend that, or its policies.
func (p *Pipeline) endpoints(ctx context.Context, services groups.Services, role rollout.Role) (ready int, needed bool, err error) {
	a, split, selector := p.app, p.record.State.Split, p.groups[role].Pipeline.Selector
	needed = !services.Fits(role, selector)
	switch own, theirs := services.Find(role); {
	case theirs != nil:
		all, err := a.Cluster.AllEndpoints(ctx)
		return services.Ready(role, theirs, all, split), needed, err
	case own == nil || !maps.Equal(own.Selector, selector):
		return 0, needed, nil
	default:
		return services.Ready(role, own, a.Cluster.Endpoints, split), needed, nil
	}
}
