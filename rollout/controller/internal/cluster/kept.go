package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// KeptRole is that of a failed canary's pod that is kept for debugging.
const KeptRole rollout.Role = workload.KeptGroup

// PodsOf returns the app's pods of one role that have not been deleted, oldest first.
func (a *App) PodsOf(role rollout.Role) []*Pod {
	return ByAge(a.Cluster.Pods.Where(a.Key(), func(p *Pod) bool { return p.Role == role && p.DeletionTimestamp == nil }))
}

// KeepsPodOf names the Rollout of the pod that is kept, or of the canary's pods while one may yet be. It is empty for none.
func (a *App) KeepsPodOf() string {
	if a.Settings.KeepFailedPod == 0 {
		return ""
	}
	for _, pod := range ByAge(a.Cluster.Pods.ByKey(a.Key())) {
		if pod.Role == KeptRole || pod.Role == rollout.Canary {
			return pod.Origin.Rollout
		}
	}
	return ""
}

// PartOf is the metadata of an object that is deleted with its Rollout, and like that is left out of backups.
func PartOf(r *v1alpha1.Rollout, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: labels.Set{workload.NoBackupLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.APIVersion, Kind: "Rollout", Name: r.Name, UID: r.UID}},
	}
}
