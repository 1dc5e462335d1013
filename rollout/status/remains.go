package status

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// Remains sorts the apps, each named NAMESPACE/DEPLOYMENT, by what removing Haldane would leave of them.
type Remains struct {
	// Running have a rollout of a revision that is not approved.
	Running []v1alpha1.Canary
	// Busy have groups, lack pods that they gave up to them, or have a Service that is tied to one ReplicaSet.
	Busy map[string]bool
	Held []string
	// Split have a pipeline's groups in their routes, which only that pipeline can end.
	Split []string
	// Bridged names, as NAMESPACE/NAME, the Services that are not as they were applied.
	Bridged []string
}

func remainsOf(canaries []v1alpha1.Canary, deployments []appsv1.Deployment, services []corev1.Service) Remains {
	r := Remains{Busy: map[string]bool{}}
	noteOwner := func(object metav1.ObjectMeta) {
		for _, owner := range object.OwnerReferences {
			if object.Labels[hold.Label] == hold.Group && owner.Kind == "Deployment" {
				r.Busy[object.Namespace+"/"+owner.Name] = true
			}
		}
	}
	for _, service := range services {
		noteOwner(service.ObjectMeta)
		if note := bridge.Read(&service, &service.Spec).Note; note != nil {
			r.Bridged = append(r.Bridged, service.Namespace+"/"+service.Name)
			// Only the daemon can move such a Service on to the next ReplicaSet.
			if _, pinned := service.Spec.Selector[appsv1.DefaultDeploymentUniqueLabelKey]; pinned || note.Pin != nil {
				r.Busy[service.Namespace+"/"+note.Deployment] = true
			}
		}
	}
	for _, d := range deployments {
		noteOwner(d.ObjectMeta)
		app := d.Namespace + "/" + d.Name
		approval, _ := hold.ReadApproval(d.UID, d.Annotations)
		if approval.Shrunk != nil {
			r.Busy[app] = true
		}
		if d.Spec.Paused && d.Labels[hold.Label] != hold.Group {
			r.Held = append(r.Held, app)
		}
	}
	for _, canary := range canaries {
		app, status := canary.Namespace+"/"+canary.Spec.Deployment, canary.Status
		unjudged := status.Revision != status.Approved && status.State != v1alpha1.StateRolledBack
		switch {
		case canary.Spec.Pipeline != nil && r.Busy[app]:
			delete(r.Busy, app)
			r.Split = append(r.Split, app)
		case unjudged && (r.Busy[app] || status.State == v1alpha1.StateProgressing):
			r.Running = append(r.Running, canary)
		}
	}
	return r
}
