// Package updates reads a Deployment's own rolling updates, for an app that is only observed. It writes nothing.
package updates

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/observation"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// podPoll is how often the new pods are listed while some are not available. They have no label to watch them by.
const podPoll = 5 * time.Second

// App describes the Deployment from the caches.
func App(a *cluster.App) observation.App {
	app := observation.App{
		Namespace: a.Namespace, Name: a.Name, Template: a.Main.Template.Name(), Replicas: a.Main.Replicas(), Paused: a.Main.Spec.Paused,
		LastProgress: a.Main.LastProgress, ProgressDeadline: a.Settings.ForDeployment(a.Main.Spec.Typed()).Deadlines.Progress,
		Known: rollout.TemplateName(cmp.Or(a.Canary.Status.Approved, a.Canary.Status.Revision)), Since: a.Canary.CreationTimestamp.Time,
	}
	for _, r := range a.ReplicaSets {
		number, _ := strconv.Atoi(r.Revision) // one that Kubernetes has yet to number comes last
		app.ReplicaSets = append(app.ReplicaSets, observation.ReplicaSet{
			Name: r.Name, Revision: workload.RevisionName(r.Hash), Number: number, Created: r.CreationTimestamp.Time,
			Desired: r.Replicas, Running: r.Counted.Running, Available: r.Available,
		})
	}
	slices.SortStableFunc(app.ReplicaSets, func(x, y observation.ReplicaSet) int { return y.Number - x.Number })
	return app
}

// Describe fills in the change of a release that is due, from the API server.
func Describe(ctx context.Context, a *cluster.App, last observation.State, seen *observation.Seen, restartAnnotations []string) error {
	change, replaced := &seen.Change, seen.Replaced()
	change.HashWithoutRestarts = a.Main.Template.HashWithoutRestarts(restartAnnotations)
	if current, _ := seen.Current(); seen.Reused() {
		pods, err := podsOf(ctx, a, current.Name)
		if err != nil {
			return err
		}
		for _, pod := range pods {
			if created := pod.CreationTimestamp.Time; pod.Running && (change.FirstPod.IsZero() || created.Before(change.FirstPod)) {
				change.FirstPod = created
			}
		}
	}
	if replaced.Name == "" {
		return nil
	}
	fetched, err := a.Client.Fetch(ctx, a.Cluster.ReplicaSets.GVK, replaced.Name)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	before := workload.TemplateOf(fetched.Object)
	if ptr.Deref(a.Main.Spec.RevisionHistoryLimit, 1) == 0 {
		change.SetImage = setImage(a, before)
	}
	// A restart in mid-update is of the newer template, which is not the one that served.
	known := last.Revision.HashWithoutRestarts == change.HashWithoutRestarts
	if change.OnlyRestarts = known || before.HashWithoutRestarts(restartAnnotations) == change.HashWithoutRestarts; !change.OnlyRestarts {
		return nil
	}
	since := replaced.Created
	if last.StartedAt.After(since) {
		since = last.StartedAt
	}
	change.ConfigMaps, err = editedSince(ctx, a, since)
	return err
}

// editedSince names the pods' ConfigMaps whose data may have been written after a time. Haldane keeps no copy to tell by.
func editedSince(ctx context.Context, a *cluster.App, since time.Time) (names []string, _ error) {
	for _, ref := range a.Main.Uses.All {
		if ref.Kind != podconfig.ConfigMap {
			continue
		}
		var found metav1.PartialObjectMetadata
		found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(podconfig.ConfigMap))
		if err := a.Client.Get(ctx, ref.Name, &found); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if slices.ContainsFunc(found.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Time != nil && entry.Time.After(since) && entry.FieldsV1 != nil &&
				(bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:data"`)) || bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:binaryData"`)))
		}) {
			names = append(names, ref.Name)
		}
	}
	return names, nil
}

// setImage returns the command that makes the Deployment's template the one before, if only their images differ.
func setImage(a *cluster.App, before workload.Template) string {
	containersOf := func(fields map[string]any) []any {
		spec, _ := fields["spec"].(map[string]any)
		containers, _ := spec["containers"].([]any)
		return containers
	}
	fields, command := a.Main.Template.Fields(), fmt.Sprintf("kubectl set image deployment/%s -n %s", a.Name, a.Namespace)
	now, old := containersOf(fields), containersOf(before.Fields())
	for i := range min(len(now), len(old)) {
		container, _ := now[i].(map[string]any)
		wanted, _ := old[i].(map[string]any)
		if image, _ := wanted["image"].(string); image != container["image"] && !bytes.ContainsAny([]byte(image), "'\n") {
			container["image"], command = image, fmt.Sprintf("%s '%s=%s'", command, container["name"], image)
		}
	}
	if workload.TemplateFrom(fields) != before {
		return ""
	}
	return command
}

// Faults remembers what was last seen of the new pods.
type Faults struct {
	replicaSet string
	listed     time.Time
	worst      rollout.Fault
}

// Worst returns the gravest fault of a ReplicaSet's pods. Unless it is the last look, they are listed only while some are not available.
func (f *Faults) Worst(ctx context.Context, a *cluster.App, replicaSet string, lastLook bool) (rollout.Fault, error) {
	i := slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Name == replicaSet })
	if i < 0 || a.ReplicaSets[i].Available >= a.ReplicaSets[i].Replicas && !lastLook {
		*f = Faults{}
		return rollout.Fault{}, nil
	}
	a.Host.WakeAfter(podPoll)
	if f.replicaSet == replicaSet && f.listed.Equal(a.Now) && !lastLook {
		return f.worst, nil
	}
	pods, err := podsOf(ctx, a, replicaSet)
	if err != nil {
		return rollout.Fault{}, err
	}
	*f = Faults{replicaSet, a.Now, a.ReplicaSets[i].CreateFault()}
	for _, pod := range pods {
		if cluster.Severity(pod.Fault) > cluster.Severity(f.worst) && pod.DeletionTimestamp == nil {
			f.worst = pod.Fault
		}
	}
	return f.worst, nil
}

func podsOf(ctx context.Context, a *cluster.App, replicaSet string) (pods []*cluster.Pod, err error) {
	r := a.Cluster.ReplicaSets.Get(a.Namespace, replicaSet)
	if r == nil {
		return nil, nil
	}
	var list corev1.PodList
	err = a.Client.List(ctx, &list, client.MatchingLabels{appsv1.DefaultDeploymentUniqueLabelKey: r.PodHash})
	for i := range list.Items {
		if metav1.IsControlledBy(&list.Items[i], r) {
			pods = append(pods, cluster.ReadPod(&list.Items[i]))
		}
	}
	return pods, err
}
