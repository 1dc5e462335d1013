package configs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// performAll stops at the first failure, so that no ReplicaSet is pointed at a copy which was not made.
func performAll(ctx context.Context, a *cluster.App, actions []podconfig.Action) error {
	for _, action := range actions {
		if err := perform(ctx, a, action); err != nil {
			return err
		}
	}
	return nil
}

func perform(ctx context.Context, a *cluster.App, action podconfig.Action) error {
	replicaSets := a.Cluster.ReplicaSets
	switch action := action.(type) {
	case podconfig.Record:
		return record(ctx, a, action)
	case podconfig.Copy:
		return makeCopy(ctx, a, action)
	case podconfig.WriteBack:
		return writeBack(ctx, a, action)
	case podconfig.Point:
		return point(ctx, a, action)
	case podconfig.Retire:
		return a.Client.Patch(ctx, replicaSets.GVK, action.ReplicaSet, cluster.Fields{"metadata": cluster.Fields{
			"annotations": cluster.Fields{podconfig.RepointedKey: nil},
		}})
	case podconfig.DeleteReplicaSet:
		// The precondition keeps one that has gained pods since it was seen idle.
		idle := a.ReplicaSets[slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Name == action.Name })]
		return a.Client.Delete(ctx, replicaSets.GVK, idle.Name, client.Preconditions{ResourceVersion: new(idle.ResourceVersion)})
	case podconfig.DeleteCopy:
		return a.Client.Delete(ctx, a.Cluster.Config[action.Kind].GVK, action.Name)
	case podconfig.DeleteRecord:
		return a.Client.Delete(ctx, a.Cluster.Records.GVK, action.Name)
	case podconfig.LetGo:
		return letGo(ctx, a, action)
	}
	return fmt.Errorf("unknown action %T", action)
}

// metadata copies nothing of the user's but what the Canary gives its groups, so that no GitOps tool claims or prunes the object.
func metadata(a *cluster.App, name, kept string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Name: name, OwnerReferences: a.OwnedByMain(),
		Labels: labels.Set{podconfig.KeptLabel: kept}, Annotations: labels.Set{workload.DeploymentAnnotation: a.Name},
	}
	if a.Canary != nil && a.Invalid.Reason == "" {
		asked := a.Canary.Spec.GroupMetadata
		meta.Labels, meta.Annotations = labels.Merge(asked.Labels, meta.Labels), labels.Merge(asked.Annotations, meta.Annotations)
	}
	return meta
}

// recorded is a record's data. As protobuf, the largest ConfigMap still fits into one object, whatever JSON would have to escape.
type recorded struct {
	ConfigMap []byte `json:"configMap"`
}

func digestOf(config *corev1.ConfigMap) string {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(config) // plain data always converts
	return podconfig.Digest(podconfig.Content(fields))
}

func record(ctx context.Context, a *cluster.App, action podconfig.Record) error {
	var from corev1.ConfigMap
	if err := a.Client.Get(ctx, action.From, &from); err != nil {
		return err
	}
	content := &corev1.ConfigMap{Data: from.Data, BinaryData: from.BinaryData}
	if digestOf(content) != action.Digest {
		return apierrors.NewConflict(corev1.Resource("configmaps"), action.From, fmt.Errorf("it changed while it was read"))
	}
	packed, err := content.Marshal()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(recorded{packed}) // bytes always encode
	return a.Client.Create(ctx, &appsv1.ControllerRevision{ObjectMeta: metadata(a, action.Name, podconfig.Recorded), Data: runtime.RawExtension{Raw: text}})
}

// readRecord checks the content against the record's name, since anyone who may edit the app could have made one.
func readRecord(ctx context.Context, a *cluster.App, name, original string) (*corev1.ConfigMap, error) {
	var stored appsv1.ControllerRevision
	if err := a.Client.Get(ctx, name, &stored); err != nil {
		return nil, err
	}
	var data recorded
	content := &corev1.ConfigMap{}
	if json.Unmarshal(stored.Data.Raw, &data) != nil || content.Unmarshal(data.ConfigMap) != nil ||
		podconfig.CopyName(a.Name, original, digestOf(content)) != name {
		return nil, cluster.Refusal(fmt.Sprintf("ControllerRevision %s does not contain the approved ConfigMap %s; delete it, and apply the approved content again", name, original))
	}
	return content, nil
}

func makeCopy(ctx context.Context, a *cluster.App, action podconfig.Copy) error {
	content, err := readRecord(ctx, a, action.Name, action.Original)
	if err != nil {
		return err
	}
	content.ObjectMeta, content.Immutable = metadata(a, action.Name, podconfig.Copied), new(true)
	return a.Client.Create(ctx, content)
}

func writeBack(ctx context.Context, a *cluster.App, action podconfig.WriteBack) error {
	content, err := readRecord(ctx, a, action.Record, action.Name)
	if err != nil {
		return err
	}
	var live corev1.ConfigMap
	if err := a.Client.Get(ctx, action.Name, &live); err != nil {
		return err
	}
	live.Data, live.BinaryData = content.Data, content.BinaryData
	if err := a.Client.Update(ctx, &live); err != nil {
		return err
	}
	// The next server-side apply must meet no conflict.
	live.ManagedFields = slices.DeleteFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == cluster.FieldManager })
	if len(live.ManagedFields) == 0 {
		live.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	return a.Client.Update(ctx, &live)
}

func point(ctx context.Context, a *cluster.App, action podconfig.Point) error {
	kind := a.Cluster.ReplicaSets.GVK
	set, err := a.Client.Fetch(ctx, kind, action.ReplicaSet)
	if err != nil {
		return err
	}
	before := podconfig.ParseCopies(set.GetAnnotations()[podconfig.RepointedKey])
	podconfig.Repoint(set, action.Copies)
	err = a.Client.Patch(ctx, kind, action.ReplicaSet, cluster.Fields{
		"metadata": cluster.Fields{
			"uid":         set.GetUID(),
			"annotations": cluster.Merging(nil, map[string]string{podconfig.RepointedKey: set.GetAnnotations()[podconfig.RepointedKey]}),
		},
		"spec": cluster.Fields{"template": cluster.Fields{"spec": podconfig.PodOf(set.Object)}},
	})
	for ref, name := range action.Copies {
		if err == nil && before[ref] == "" && name == podconfig.AsideName(ref.Name) {
			a.Host.Announce(a, prunedNotice(ref, name))
		}
	}
	return err
}

func prunedNotice(ref podconfig.Ref, copied string) rollout.Notice {
	if ref.Kind == podconfig.ServiceAccount {
		return rollout.Notice{Warning: true, Cause: rollout.Because(rollout.ReasonConfigKept,
			"%s was deleted, so while a new pod template that does not use it is held, main's new pods run as the copy %s, which has no roles and no cloud identity; "+
				"if the app needs those, apply it again", ref, copied)}
	}
	return rollout.Notice{Cause: rollout.Because(rollout.ReasonConfigKept, "%s was deleted; main reads the copy %s while a new pod template that does not use it is held", ref, copied)}
}

// letGo never deletes what someone has applied since it was put back.
func letGo(ctx context.Context, a *cluster.App, action podconfig.LetGo) error {
	kind := a.Cluster.Config[action.Kind].GVK
	config, err := a.Client.Fetch(ctx, kind, action.Name)
	if err != nil || config.GetLabels()[podconfig.KeptLabel] == "" {
		return client.IgnoreNotFound(err)
	}
	applied := slices.ContainsFunc(config.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != cluster.FieldManager })
	if !action.Wanted && !applied {
		return a.Client.Delete(ctx, kind, action.Name, client.Preconditions{ResourceVersion: new(config.GetResourceVersion())})
	}
	unstructured.RemoveNestedField(config.Object, "metadata", "labels", podconfig.KeptLabel)
	config.SetOwnerReferences(nil)
	return a.Client.Update(ctx, config)
}
