package status

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// mostLogs bounds the requests for an attempt whose job was retried many times.
const mostLogs = 4

// Findings has what the app and its Rollout tell by themselves. With ReadReplicaSets, that covers more of the earlier attempts.
func (a App) Findings(r *v1alpha1.Rollout) Findings {
	f := Findings{rollout: r, changes: slices.Clone(ChangesOf(r)), compared: len(r.Spec.Changes) > 0}
	live, found := a.compareTemplates(r)
	if !f.compared {
		f.changes, f.compared = Ordered(append(live, f.changes...)), found
	}
	for i, c := range f.changes {
		if j := slices.IndexFunc(live, func(l Change) bool { return c.Object == "" && l.Field == c.Field }); j >= 0 {
			f.changes[i] = live[j]
		}
	}
	return f
}

// ReadFindings adds what was saved beside the Rollout, as far as it can be read. It sends no request for a healthy change of image.
func (a App) ReadFindings(ctx context.Context, from client.Reader, r *v1alpha1.Rollout) Findings {
	f := a.Findings(r)
	if NeedsDiff(r) {
		// Without it, the changes are still named.
		if diff, _ := Find[evidence.Diff](ctx, from, r.Namespace, r.Name); diff != nil && ownedBy(diff, r) {
			f.changes = diff.Spec.Changes
		}
	}
	failures := FailuresOf(r)
	for _, failure := range failures[:min(len(failures), mostLogs)] {
		saved, err := Find[evidence.PodLog](ctx, from, r.Namespace, failure.PodLog)
		if saved != nil {
			f.logs = append(f.logs, SavedLog{failure.Job, failure.Run, saved.Spec})
		} else if err != nil {
			f.unread = err
		}
	}
	if len(failures) > 0 && a.Canary != nil && a.Canary.Spec.KeepFailedPod != "" {
		f.kept = readKeptPod(ctx, from, r)
	}
	return f
}

// NeedsDiff reports whether a Rollout leaves out something that a Diff would hold.
func NeedsDiff(r *v1alpha1.Rollout) bool {
	return r.Spec.MoreChanges > 0 || slices.ContainsFunc(r.Spec.Changes, func(c Change) bool { return c.Hidden })
}

func ownedBy(object metav1.Object, r *v1alpha1.Rollout) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == r.UID })
}

func readKeptPod(ctx context.Context, from client.Reader, r *v1alpha1.Rollout) *KeptPod {
	var list corev1.PodList
	// Whoever may not list pods could not look at this one.
	_ = from.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{workload.GroupLabel: workload.KeptGroup})
	for _, pod := range list.Items {
		until, err := time.Parse(time.RFC3339, pod.Annotations[workload.KeptUntilAnnotation])
		if err != nil || !ownedBy(&pod, r) || pod.DeletionTimestamp != nil {
			continue
		}
		first := pod.Spec.Containers[0]
		kept := &KeptPod{Namespace: pod.Namespace, Name: pod.Name, Until: until, Copy: pod.GenerateName == "", Container: first.Name}
		if len(first.Ports) > 0 {
			kept.Port = first.Ports[0].ContainerPort
		}
		for _, container := range containersOf(&pod) {
			if container.LastTerminationState.Terminated != nil && !kept.Restarted {
				kept.Container, kept.Restarted = container.Name, true
			}
		}
		return kept
	}
	return nil
}
