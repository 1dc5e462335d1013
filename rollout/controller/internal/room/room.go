// Package room finds out whether main or a group lacks room for its pods, where the caches cannot tell,
// and has Kubernetes take up room that comes free.
package room

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
)

const (
	// A pod of main that is not available is first looked at after firstLook, and less often the longer it stays so.
	firstLook, rarestLook = 5 * time.Second, time.Minute
	// mountGrace is how long a pod may wait for its volumes before Haldane asks why.
	mountGrace = 15 * time.Second
)

// Watcher looks at main's pods, which are not watched, while some pod is late, and a group runs or main is being healed. What it remembers can be lost.
type Watcher struct {
	looks, retries backOff
	// unplaced and fault are what the last look found.
	unplaced int
	fault    rollout.Fault

	// mounts has, by name, the groups' pods that were late to mount, with what was found.
	mounts map[string]rollout.Fault
	// services is why the groups' Services were last refused.
	services rollout.Fault
}

// NoteServices takes in the result of creating the groups' Services, and returns it.
func (w *Watcher) NoteServices(err error) error {
	w.services = rollout.Fault{}
	if cluster.Refused(err) {
		w.services = cluster.RefusalFault("", "one was rejected", err.Error(), rollout.ObjectQuota)
	}
	return err
}

// Observe adds the shortages to what is seen. A request that fails is only logged, since no rollback should wait for it.
func (w *Watcher) Observe(ctx context.Context, a *cluster.App, seen *rollout.Observed) {
	seen.ServicesFault = w.services
	w.observeMain(ctx, a, seen)
	w.observeMounts(ctx, a, seen)
}

func (w *Watcher) observeMain(ctx context.Context, a *cluster.App, seen *rollout.Observed) {
	main, late := &seen.Main, 0
	if seen.Canary.Exists || seen.Control.Exists || a.KeepsPodOf() != "" || (a.Main.Spec.Paused && !main.OneVersion) {
		late = max(0, main.Running-main.Available)
	}
	due, changed := w.looks.due(strconv.Itoa(late), firstLook, a.Now)
	if changed {
		w.unplaced, w.fault = 0, rollout.Fault{}
	}
	if late > 0 {
		a.WakeAt(w.looks.next)
	}
	if late > 0 && due {
		w.findUnplaced(ctx, a)
	}
	// Kubernetes does not record that it has seen a Deployment whose ReplicaSet it cannot create.
	main.Lagging = main.Lagging && a.Main.CreateFault.Kind == ""
	main.Unplaced, main.Fault = w.unplaced, w.MainFault(a)
}

// MainFault says why a pod of main cannot be created, or had no node at the last look.
func (w *Watcher) MainFault(a *cluster.App) rollout.Fault {
	fault := cmp.Or(a.Main.CreateFault, w.fault)
	for _, r := range a.ReplicaSets {
		fault = cmp.Or(fault, r.CreateFault())
	}
	return fault
}

func (w *Watcher) findUnplaced(ctx context.Context, a *cluster.App) {
	pods, err := mainPods(ctx, a, client.MatchingFieldsSelector{Selector: fields.OneTermEqualSelector("spec.nodeName", "")}, fromCache())
	if err != nil {
		a.Host.Log().Warn("could not check for unscheduled pods of main", zap.Error(err))
		return
	}
	w.unplaced, w.fault = 0, rollout.Fault{}
	for _, pod := range pods {
		if pod.Fault.Kind == rollout.Unschedulable {
			w.unplaced, w.fault = w.unplaced+1, cmp.Or(w.fault, pod.Fault)
			// Whatever the scheduler's words, this template has found a node before.
			w.fault.Shortage = cmp.Or(w.fault.Shortage, rollout.FullNodes)
		}
	}
}

func fromCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

func mainPods(ctx context.Context, a *cluster.App, options ...client.ListOption) (pods []*cluster.Pod, err error) {
	all, err := a.MainPods(ctx, options...)
	for _, full := range all {
		pods = append(pods, cluster.ReadPod(&full))
	}
	return pods, err
}

// observeMounts counts a pod as having no place if it waits for a volume that main's node holds. Only an event tells of that.
func (w *Watcher) observeMounts(ctx context.Context, a *cluster.App, seen *rollout.Observed) {
	before := w.mounts
	w.mounts = nil
	for _, pod := range cluster.ByAge(a.Cluster.Pods.ByKey(a.Key())) {
		group := map[rollout.Role]*rollout.Group{rollout.Canary: &seen.Canary, rollout.Control: &seen.Control}[pod.Role]
		if group == nil || !pod.Running || pod.MountingSince.IsZero() {
			continue
		}
		if due := pod.MountingSince.Add(mountGrace); a.Now.Before(due) {
			a.WakeAt(due)
			continue
		}
		if fault := missingConfig(a, pod); fault.Kind != "" {
			group.Fault = cmp.Or(group.Fault, fault)
			continue
		}
		fault, known := before[pod.Name]
		if !known {
			var err error
			if fault, err = mountFault(ctx, a, pod); err != nil {
				a.Host.Log().Warn("could not check for a volume that only one node can mount", zap.Error(err))
			}
		}
		if w.mounts == nil {
			w.mounts = map[string]rollout.Fault{}
		}
		if w.mounts[pod.Name] = fault; fault.Kind != "" {
			group.Unplaced, group.Fault = group.Unplaced+1, cmp.Or(group.Fault, fault)
		}
	}
}

// missingConfig says what a pod that is late to mount lacks. Its own status does not.
func missingConfig(a *cluster.App, pod *cluster.Pod) (none rollout.Fault) {
	group := groups.Find(a, pod.Role)
	if group == nil || group.Origin != pod.Origin {
		return none
	}
	for _, ref := range group.Uses.Needed {
		if a.Lacks(ref) {
			// A Secret may be a certificate that came with the release, and takes minutes to be issued.
			return rollout.Fault{Kind: rollout.ConfigError, Passing: ref.Kind == podconfig.Secret, Object: pod.Name, Message: fmt.Sprintf(
				"pod %s needs %s, which does not exist", pod.Name, ref)}
		}
	}
	return none
}

func mountFault(ctx context.Context, a *cluster.App, pod *cluster.Pod) (none rollout.Fault, err error) {
	wanted := policy.ClaimsOf(a.Wanted())
	for _, name := range policy.ClaimsOf(a.Approved) {
		if pod.Role == rollout.Canary && !slices.Contains(wanted, name) {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		if err := a.Client.Get(ctx, name, &claim); err != nil {
			return none, err
		}
		if policy.Sharing(&claim) != rollout.VolumeForOneNode {
			continue
		}
		main, err := mainPods(ctx, a, fromCache())
		holds := func(p *cluster.Pod) bool { return !p.ReadySince.IsZero() && p.Node != pod.Node }
		if err != nil || !slices.ContainsFunc(main, holds) {
			return none, err
		}
		return rollout.Fault{Kind: rollout.Unschedulable, Shortage: rollout.VolumeForOneNode, Object: pod.Name, Message: fmt.Sprintf(
			"pod %s is waiting for its volumes, and claim %s is ReadWriteOnce and in use by main on another node", pod.Name, name)}, nil
	}
	return none, nil
}
