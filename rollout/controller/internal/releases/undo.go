package releases

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/bridges"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const backupKey = "object"

func resourceOf(change v1alpha1.ReleaseChange) schema.GroupVersionResource {
	version, _ := schema.ParseGroupVersion(change.APIVersion) // the daemon wrote it
	return version.WithResource(change.Resource)
}

func changeOf(resource schema.GroupVersionResource, name string) v1alpha1.ReleaseChange {
	return v1alpha1.ReleaseChange{APIVersion: resource.GroupVersion().String(), Resource: resource.Resource, Name: name}
}

func hasChanged(r *v1alpha1.Release, resource schema.GroupVersionResource, name string) bool {
	return slices.ContainsFunc(r.Status.Changes, func(c v1alpha1.ReleaseChange) bool { return resourceOf(c) == resource && c.Name == name })
}

// backUp records what each write replaces before any is made.
func (r *Releases) backUp(ctx context.Context, writes []manifest) error {
	current := r.app.Release
	updated := current.Status
	for _, m := range writes {
		live, err := r.fetch(ctx, m.resource, m.GetName())
		switch {
		case err != nil:
			return err
		case r.managedElsewhere(m.resource, live):
			return fmt.Errorf("%w: %s %s", errManagedElsewhere, live.GetKind(), live.GetName())
		case hasChanged(current, m.resource, m.GetName()):
			continue
		}
		change := changeOf(m.resource, m.GetName())
		if live != nil {
			if _, set, _ := unstructured.NestedFieldNoCopy(m.Object, "spec", "replicas"); !set && r.isMain(m.resource, m.GetName()) {
				unstructured.RemoveNestedField(live.Object, "spec", "replicas")
			}
			if change.Backup, err = r.writeBackup(ctx, release.BackupName(current, change), live); err != nil {
				return err
			}
		}
		updated.Changes = append(slices.Clip(updated.Changes), change)
	}
	if len(updated.Changes) == len(current.Status.Changes) {
		return nil
	}
	return r.save(ctx, current, updated)
}

// writeBackup returns the UID of an immutable Secret, which nobody can then pass another off as.
func (r *Releases) writeBackup(ctx context.Context, name string, live *unstructured.Unstructured) (uid string, err error) {
	live.SetManagedFields(nil)
	delete(live.Object, "status")
	text, _ := live.MarshalJSON() // it was decoded from JSON
	if err := r.app.Client.Delete(ctx, kindOf(podconfig.Ref{Kind: podconfig.Secret}), name); err != nil {
		return "", err
	}
	owner := metav1.OwnerReference{APIVersion: v1alpha1.APIVersion, Kind: "Release", Name: r.app.Release.Name, UID: r.app.Release.UID}
	backup := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{hold.Label: hold.Group}, OwnerReferences: []metav1.OwnerReference{owner}},
		Immutable:  new(true), Data: map[string][]byte{backupKey: []byte(workload.Template(text).Pack())},
	}
	err = r.app.Client.Create(ctx, backup)
	return string(backup.UID), err
}

// readBackup returns nil for one that is gone.
func (r *Releases) readBackup(ctx context.Context, of *v1alpha1.Release, change v1alpha1.ReleaseChange) (*unstructured.Unstructured, error) {
	var backup corev1.Secret
	if err := r.app.Client.Get(ctx, release.BackupName(of, change), &backup); err != nil || string(backup.UID) != change.Backup {
		return nil, client.IgnoreNotFound(err)
	}
	return unpackBackup(&backup)
}

func unpackBackup(backup *corev1.Secret) (*unstructured.Unstructured, error) {
	text, err := workload.UnpackTemplate(string(backup.Data[backupKey]))
	return &unstructured.Unstructured{Object: text.Fields()}, err
}

// Undo puts back what the newest Release with changes has changed. The next step does the one before.
func (r *Releases) Undo(ctx context.Context) error {
	for _, one := range slices.Backward(r.seen.Releases) {
		if len(one.Status.Changes) == 0 {
			continue
		}
		for _, change := range slices.Backward(one.Status.Changes) {
			if err := r.undoChange(ctx, one.Release, change); err != nil {
				return fmt.Errorf("restoring %s/%s: %w", change.Resource, change.Name, err)
			}
		}
		updated := one.Status
		updated.Changes = nil
		return r.save(ctx, one.Release, updated)
	}
	return nil
}

func (r *Releases) undoChange(ctx context.Context, of *v1alpha1.Release, change v1alpha1.ReleaseChange) error {
	resource := resourceOf(change)
	live, err := r.fetch(ctx, resource, change.Name)
	if err != nil || live == nil || r.managedElsewhere(resource, live) {
		return err
	}
	if isConfig(resource) {
		if rotated, err := r.rotated(ctx, of, live); rotated || err != nil {
			return err
		}
	}
	if change.Backup == "" {
		return r.app.Client.Remove(ctx, live.GroupVersionKind(), live)
	}
	before, err := r.readBackup(ctx, of, change)
	switch {
	case err != nil:
		return err
	case before == nil:
		r.app.Warn(rollout.Because(rollout.ReasonBackupMissing,
			"%s/%s still has the content of the rejected release, because its backup no longer exists; apply the last good version", change.Resource, change.Name))
		return nil
	case r.isMain(resource, change.Name):
		return approval.RestoreSettings(ctx, r.app, before)
	case isConfig(resource) && live.Object["immutable"] == true:
		before.Object["immutable"] = true // that cannot be taken back
	case resource == services():
		if before, err = bridges.Undo(ctx, r.app, before, live); err != nil {
			return err
		}
	}
	before.SetGroupVersionKind(live.GroupVersionKind())
	before.SetName(live.GetName())
	before.SetUID(live.GetUID())
	before.SetResourceVersion(live.GetResourceVersion())
	return r.app.Client.Update(ctx, before, client.FieldOwner(release.FieldManager))
}

// rotated reports whether config holds something that the Release did not write, which an undo must not overwrite.
func (r *Releases) rotated(ctx context.Context, of *v1alpha1.Release, live *unstructured.Unstructured) (bool, error) {
	known := false
	for _, config := range release.AllConfig(of) {
		if config.Kind != live.GetKind() || config.Name != live.GetName() {
			continue
		}
		copied, err := r.digestOf(ctx, release.CopyRef(config))
		if err != nil || copied.plain == podconfig.Digest(podconfig.Content(live.Object)) {
			return false, err
		}
		known = known || copied.plain != ""
	}
	return known, nil
}
