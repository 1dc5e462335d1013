package pipelines

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/routes"
	"github.com/haldane-dev/haldane/rollout/pipeline"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func (p *Pipeline) observe(ctx context.Context, set routes.Set, retired bool) (seen pipeline.Observed, err error) {
	a := p.app
	seen = pipeline.Observed{
		Retired: retired, DrainDelay: p.record.DrainDelay, Replicas: a.Main.Replicas(), Request: p.request(p.record.Prefix),
		Routes: set.Observe(p.record.State.Split),
	}
	for _, r := range a.ReplicaSets {
		seen.Serving += r.Available
	}
	if seen.Canary, err = p.observeGroup(ctx, rollout.Canary); err != nil {
		return seen, err
	}
	if seen.Control, err = p.observeGroup(ctx, rollout.Control); err != nil {
		return seen, err
	}
	if scaler := a.Autoscaler(); scaler != nil && scaler.DrivenBy == rollout.ByMemory {
		for _, group := range p.groups {
			counted := group.Pipeline != nil && !cluster.Misses(a.Main.Spec.Selector.MatchLabels, group.Pipeline.PodLabels)
			seen.Feedback = seen.Feedback || counted
		}
	}
	if !retired {
		seen.Obstacle = p.obstacle(set, seen)
	}
	// An invalid Canary names no routes, and restoring one would take out the user's Service of the reserved name.
	reserved := p.reserved()
	if p.record.Service == "" || (reserved != nil && !retired && p.record.State == pipeline.State{}) {
		seen.Routes.InSync = true
	}
	return seen, nil
}

func (p *Pipeline) obstacle(set routes.Set, seen pipeline.Observed) rollout.Cause {
	a := p.app
	switch reserved := p.reserved(); {
	case a.Invalid.Reason != "":
		return a.Invalid
	case reserved != nil:
		return rollout.Because(rollout.ReasonNameTaken,
			"Service %s has a name that Haldane reserves for use in routes; rename it, or name it in spec.service", reserved.Name)
	case a.Service == nil:
		return set.NoService()
	case !p.services.Obstacle().IsZero():
		return p.services.Obstacle()
	}
	main := policy.Workload{Deployment: a.Main.Spec.Typed(), PodLabels: a.AllPodLabels(), Selector: &a.Service.Selector}
	if misfits := policy.Misfits(a.Canary, a.Settings, main); len(misfits) > 0 {
		return misfits[0]
	}
	asked := rollout.Split{Canary: seen.Canary.Percent > 0, Percent: seen.Canary.Percent}
	asked.Control = seen.Control.Percent > 0 && asked.Percent <= pipeline.MostWithControl
	return set.Unusable(p.record.State != pipeline.State{}, asked)
}

// read says what the group's own Deployment does.
func (p *Pipeline) read(role rollout.Role) pipeline.Group {
	group := p.groups[role]
	seen := pipeline.Group{Name: workload.PipelineGroupName(p.app.Name, role), Exists: group != nil}
	if group == nil {
		return seen
	}
	var annotations map[string]string
	if group.Pipeline != nil {
		annotations, seen.Replicas, seen.Stuck = group.Pipeline.Annotations, group.Pipeline.Replicas, group.Pipeline.Stuck
	}
	seen.Active, _ = strconv.ParseBool(annotations[p.record.Prefix+workload.ActiveSuffix])

	key := p.record.Prefix + workload.PercentSuffix
	text, annotated := annotations[key]
	var err error
	switch seen.Percent, err = policy.ParsePercent(text); {
	case !annotated:
		cure := "add it"
		for _, other := range slices.Sorted(maps.Keys(annotations)) {
			if otherPrefix, found := strings.CutSuffix(other, workload.PercentSuffix); found {
				cure = "to use its " + other + ", set the Canary's spec.pipeline.annotationPrefix to " + otherPrefix
			}
		}
		seen.Unfit = rollout.Because(rollout.ReasonPercentMissing, "Deployment %s has no annotation %s in its own metadata; %s", seen.Name, key, cure)
	case err != nil:
		seen.Unreadable = rollout.Because(rollout.ReasonInvalidPercent, "Deployment %s: the annotation %s is %.40q, and %v", seen.Name, key, text, err)
	}
	return seen
}

func (p *Pipeline) observeGroup(ctx context.Context, role rollout.Role) (pipeline.Group, error) {
	a, seen, group := p.app, p.read(role), p.groups[role]
	if !seen.Exists || seen.Unfit.Reason != "" {
		return seen, nil
	}
	available := 0
	for _, r := range a.Cluster.ReplicaSets.ByKey(string(group.UID)) {
		available += r.Available
		if r.Hash == group.Pipeline.Template {
			seen.Ready += r.Available
		} else if !r.Idle {
			seen.Outdated = true
		}
		if a.Service != nil && !cluster.Misses(a.Service.Selector, r.PodLabels) {
			seen.Covered += r.Available
		}
	}
	if scaler := cluster.Oldest(a.Cluster.Autoscalers.ByKey(cluster.OfDeployment(a.Namespace, seen.Name))); scaler != nil {
		seen.Unfit = rollout.Because(rollout.ReasonAutoscalerConflict, "Haldane and HorizontalPodAutoscaler %s would both change the replicas "+
			"of Deployment %s; delete the autoscaler, because Haldane scales the canary and the control to match main", scaler.Name, seen.Name)
	} else if seen.Percent > 0 || seen.Unreadable.Reason != "" {
		for _, services := range p.services {
			seen.Unfit = cmp.Or(seen.Unfit, p.serviceMisfit(services, role))
		}
	}
	seen.Serving = min(available, seen.Replicas)
	for _, services := range p.services {
		endpoints, needed, err := p.endpoints(ctx, services, role)
		if err != nil {
			return seen, err
		}
		seen.Serving, seen.NeedsService = min(seen.Serving, endpoints), seen.NeedsService || needed
	}
	return seen, nil
}

// steer writes only to the group as it was observed, so that no new request is marked active for an old one.
func (p *Pipeline) steer(ctx context.Context, role rollout.Role, seen pipeline.Group, goal pipeline.Goal) error {
	for _, services := range p.services {
		if !goal.FitService {
			break
		}
		if err := services.Put(ctx, role, p.groups[role].Pipeline.Selector); err != nil {
			return err
		}
	}
	if goal.Replicas == seen.Replicas && goal.Active == seen.Active {
		return nil
	}
	metadata := cluster.Fields{"resourceVersion": p.groups[role].ResourceVersion}
	patch := cluster.Fields{"metadata": metadata}
	if goal.Active != seen.Active {
		metadata["annotations"] = cluster.Fields{p.record.Prefix + workload.ActiveSuffix: strconv.FormatBool(goal.Active)}
	}
	if goal.Replicas != seen.Replicas {
		patch["spec"] = cluster.Fields{"replicas": goal.Replicas}
	}
	// The pipeline's manifests may well set both fields.
	return p.app.Client.PatchAndUnclaim(ctx, p.app.Cluster.Deployments.GVK, seen.Name, patch, cluster.Spec, cluster.Metadata)
}
