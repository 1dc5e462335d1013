package groups

import (
	"cmp"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Refusals keeps why a group's Deployment cannot be created, as the cause of the wait for it.
type Refusals map[rollout.Role]rollout.Fault

func (r Refusals) note(a *cluster.App, role rollout.Role, err error) {
	if !cluster.Refused(err) {
		delete(r, role)
		return
	}
	r[role] = cluster.RefusalFault(record.GroupName(a.Name, role), "its Deployment was rejected", err.Error(), rollout.ObjectQuota)
}

// Observe describes a group, and the pods that it may have left.
func Observe(a *cluster.App, role rollout.Role, refusals Refusals) rollout.Group {
	seen, group := rollout.Group{Fault: refusals[role]}, Find(a, role)
	if group != nil {
		seen = observeDeployment(a, group)
	}
	var own []*cluster.Pod
	for _, pod := range cluster.ByAge(a.Cluster.Pods.ByKey(a.Key())) {
		if pod.Role != role {
			continue
		}
		if group != nil && pod.Origin == group.Origin {
			own = append(own, pod)
		}
		if pod.StoppingSince.After(seen.StoppingSince) {
			seen.StoppingSince = pod.StoppingSince
		}
		if !pod.Running {
			continue
		}
		seen.Running++
		seen.Gate = cmp.Or(seen.Gate, pod.Gate)
		if pod.Fault.Kind == rollout.Unschedulable {
			seen.Unplaced++
		}
		if !pod.ReadySince.IsZero() && (seen.AvailableSince.IsZero() || pod.ReadySince.Before(seen.AvailableSince)) {
			seen.AvailableSince = pod.ReadySince
		}
	}
	seen.Fault = worstFault(seen, own)
	return seen
}

// worstFault is that of the oldest pod among those whose fault is acted on soonest.
func worstFault(group rollout.Group, pods []*cluster.Pod) rollout.Fault {
	worst, crashes := group.Fault, 0
	for _, pod := range pods {
		counts := pod.Running || pod.Ended
		switch {
		case pod.Ended && pod.Fault.Kind == rollout.CrashLoop:
			crashes++
			counts = crashes >= cluster.CrashesInALoop
		case pod.Ended && pod.Fault.Kind == rollout.CreateFailed:
			// A kubelet's refusal only explains a group that has no pod to show.
			counts = group.AvailableSince.IsZero()
		}
		if counts && cluster.Severity(pod.Fault) > cluster.Severity(worst) {
			worst = pod.Fault
		}
	}
	return worst
}

func observeDeployment(a *cluster.App, group *cluster.Deployment) rollout.Group {
	seen := rollout.Group{Exists: true, Desired: group.Replicas(), Lagging: group.Lagging, Fault: group.CreateFault, Render: group.Origin.Render}
	seen.Lagging = seen.Lagging && group.CreateFault.Kind == "" // Kubernetes stops short of recording what it has seen
	if latest := a.Latest(); latest != nil && group.Origin.UID == string(latest.UID) {
		seen.Attempt = int(latest.Spec.Attempt)
	}
	if group == Find(a, rollout.Control) && a.NeedsCopy(group.Uses.All) {
		// It could start no more pods, so it needs another template.
		seen.Attempt = 0
	}
	var active []*cluster.ReplicaSet
	for _, r := range a.Cluster.ReplicaSets.ByKey(string(group.UID)) {
		seen.Available += r.Available
		if !r.Idle {
			active = append(active, r)
		}
		if r.Origin == group.Origin {
			seen.Fault = cmp.Or(seen.Fault, r.CreateFault())
		}
	}
	if len(active) == 1 && active[0].Origin == group.Origin {
		seen.ReplicaSet = active[0].Name
	}
	return seen
}
