package cluster

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// wireMeta passes over most of the managed fields, which are half of most objects.
type wireMeta struct {
	metav1.ObjectMeta
	Claims claims `json:"managedFields"`
}

// unclaimedMeta passes over all of them.
type unclaimedMeta struct {
	metav1.ObjectMeta
	Claims unread `json:"managedFields"`
}

// unread takes any JSON, and keeps none of it.
type unread struct{}

func (*unread) UnmarshalJSONFrom(from *jsontext.Decoder) error { return from.SkipValue() }

// identity is the metadata that is kept of every object.
func identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
		CreationTimestamp: object.GetCreationTimestamp(), DeletionTimestamp: object.GetDeletionTimestamp(),
	}
}

// whole keeps an object, less the metadata that nothing here reads.
func whole[T metav1.Object](object T) T {
	annotations := object.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	object.SetManagedFields(nil)
	return object
}

// owner names the object that controls another.
type owner struct {
	Name string
	UID  types.UID
}

func ownerOf(object metav1.Object) owner {
	reference := ptr.Deref(metav1.GetControllerOfNoCopy(object), metav1.OwnerReference{})
	return owner{reference.Name, reference.UID}
}

// Origin ties a group, its ReplicaSets and its pods, or a job, to the Rollout that they were made for.
type Origin struct{ Rollout, UID, Render string }

func originOf(annotations map[string]string) Origin {
	return Origin{annotations[workload.RolloutAnnotation], annotations[workload.RolloutUIDAnnotation], annotations[workload.RenderAnnotation]}
}

// Deployment names the user's.
func (o Origin) Deployment() string {
	deployment, _ := record.ParseName(o.Rollout)
	return deployment
}

// ByAge returns the objects oldest first.
func ByAge[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(x, y T) int {
		return cmp.Or(x.GetCreationTimestamp().Compare(y.GetCreationTimestamp().Time), cmp.Compare(x.GetName(), y.GetName()))
	})
}

// Oldest returns the zero T for none.
func Oldest[T metav1.Object](objects []T) (oldest T) {
	if len(objects) == 0 {
		return oldest
	}
	return ByAge(objects)[0]
}
