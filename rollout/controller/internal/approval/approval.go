// Package approval makes the daemon's writes to the user's Deployment. Nothing else writes which revision is approved.
package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/bridges"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// RefusedRetry is how soon a write that the cluster has refused is tried again.
const RefusedRetry = 30 * time.Second

// Write makes a change, provided that the Deployment is still as it was observed.
func Write(ctx context.Context, a *cluster.App, change hold.Change) error {
	return write(ctx, a, change, &unstructured.Unstructured{}, cluster.Fields{})
}

// Release gives the Deployment a Release's template, approved, with its settings, labels and annotations.
func Release(ctx context.Context, a *cluster.App, manifest *unstructured.Unstructured) error {
	spec, err := settings(a, manifest)
	if err != nil {
		return err
	}
	pods := workload.TemplateOf(manifest.Object)
	return write(ctx, a, a.Held().Replace(pods, pods.Name()), manifest, spec)
}

// RestoreSettings gives the Deployment those that it had before a Release.
func RestoreSettings(ctx context.Context, a *cluster.App, before *unstructured.Unstructured) error {
	spec, err := settings(a, before)
	if err != nil {
		return err
	}
	return write(ctx, a, hold.Change{}, &unstructured.Unstructured{}, spec)
}

// settings is the patch for all of a manifest's spec but its template. Replicas that it leaves out stay the autoscaler's.
func settings(a *cluster.App, manifest *unstructured.Unstructured) (spec cluster.Fields, err error) {
	given, _ := manifest.Object["spec"].(cluster.Fields)
	spec = cluster.Fields{"minReadySeconds": 0}
	for _, key := range []string{"replicas", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"} {
		if value, set := given[key]; set {
			spec[key] = value
		}
	}
	if strategy, set := given["strategy"]; set {
		spec["strategy"], err = replacing(a.Main.Spec.Strategy, strategy)
	}
	return spec, err
}

// write adds the change to a patch of the spec, and to the user's own labels and annotations.
func write(ctx context.Context, a *cluster.App, change hold.Change, users metav1.Object, spec cluster.Fields) (err error) {
	if change.IsZero() && len(spec) == 0 {
		return nil
	}
	if err := createSnapshot(ctx, a, change.Approves); err != nil {
		return err
	}
	if change.Template != "" {
		if spec["template"], err = replacing(json.RawMessage(a.Main.Template), json.RawMessage(change.Template)); err != nil {
			return err
		}
	}
	if change.Paused != nil {
		spec["paused"] = *change.Paused
	}
	if change.Replicas != nil {
		spec["replicas"] = *change.Replicas
	}
	metadata := cluster.Fields{
		"resourceVersion": a.Main.ResourceVersion,
		"labels":          cluster.Merging(users.GetLabels(), change.Labels),
		"annotations":     cluster.Merging(users.GetAnnotations(), change.Annotations),
	}
	err = a.Client.PatchAndUnclaim(ctx, a.Cluster.Deployments.GVK, a.Name, cluster.Fields{"metadata": metadata, "spec": spec}, cluster.Spec)
	if err != nil && spec["paused"] != true && strings.Contains(err.Error(), hold.TemplateChanged) {
		a.Warn(rollout.Because(rollout.ReasonWriteRefused, "%s", hold.Overruled))
		a.Host.WakeAfter(RefusedRetry)
		return write(ctx, a, change.Overruled(), users, spec)
	}
	if err != nil {
		return err
	}
	if change.Notice.Reason != "" {
		a.Host.Announce(a, change.Notice)
	}
	return deleteReplacedSnapshot(ctx, a, change)
}

// replacing returns the merge patch that leaves nothing of one value, and all of the other.
func replacing(before, after any) (json.RawMessage, error) {
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

// Adopt puts the Deployment under management.
func Adopt(ctx context.Context, a *cluster.App, restartAnnotations []string) (err error) {
	main, running := a.Held(), a.Main.Template
	if name := main.Running(); name != "" {
		if running, err = templateOf(ctx, a, name); err != nil {
			return err
		}
	}
	return Write(ctx, a, main.Adopt(running, restartAnnotations))
}

// Update writes the state machine's record.
func Update(ctx context.Context, a *cluster.App, record rollout.Record) error {
	change := a.Held().Update(record)
	if change.Approves != "" && len(a.Editing()) > 0 {
		return nil // main's new pods would read the edit, which makes another revision anyway
	}
	if record.Health == rollout.HealthStable && change.Paused == nil && change.Replicas == nil && statusIsDue(a) {
		return nil // that write wakes the app, and would only make this one conflict
	}
	return Write(ctx, a, change)
}

// statusIsDue reports whether Kubernetes has yet to bring main's status up to its ReplicaSets'.
func statusIsDue(a *cluster.App) bool {
	var sum cluster.PodCount
	for _, r := range a.ReplicaSets {
		sum.Running, sum.Available = sum.Running+r.Counted.Running, sum.Available+r.Counted.Available
	}
	return sum != a.Main.Counted
}

// Rewrite changes the template for a command.
func Rewrite(ctx context.Context, a *cluster.App, action rollout.Rewrite) (err error) {
	pods := a.Main.Template.Restarted(action.RestartAt)
	if action.Revision != "" {
		if pods, err = retainedTemplate(ctx, a, action.Revision); err != nil {
			return err
		}
	}
	return Write(ctx, a, a.Held().Rewrite(pods, action.Revision, action.Command))
}

// Restore puts a retained revision back, together with its approval.
func Restore(ctx context.Context, a *cluster.App, revision string) error {
	pods, err := retainedTemplate(ctx, a, revision)
	if err != nil {
		return err
	}
	if err := bridges.Prepare(ctx, a, pods); err != nil {
		return err
	}
	// Haldane makes nothing under the user's name, so where config was pruned, the template itself must name the copy.
	pruned := podconfig.Names{}
	for _, r := range a.ReplicaSets {
		for ref, copied := range r.Copies {
			if workload.RevisionName(r.Hash) == rollout.TemplateName(revision) && a.Lacks(ref) {
				pruned[ref] = copied
			}
		}
	}
	return Write(ctx, a, a.Held().Restore(podconfig.Renamed(pods, pruned), revision))
}

func retainedTemplate(ctx context.Context, a *cluster.App, revision string) (workload.Template, error) {
	if rollout.TemplateName(revision) == rollout.TemplateName(a.Main.Annotations[hold.Approved]) && a.Approved != "" {
		return a.Approved, nil
	}
	for _, r := range a.ReplicaSets {
		if workload.RevisionName(r.Hash) == rollout.TemplateName(revision) {
			return templateOf(ctx, a, r.Name)
		}
	}
	return "", fmt.Errorf("revision %s has no ReplicaSet", revision)
}

func templateOf(ctx context.Context, a *cluster.App, replicaSet string) (workload.Template, error) {
	full, err := a.Client.Fetch(ctx, a.Cluster.ReplicaSets.GVK, replicaSet)
	if err != nil {
		return "", err
	}
	return podconfig.TemplateOf(full), nil
}
