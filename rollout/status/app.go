// Package status says where an app stands and what a person can do about it, alike for every way in.
// Only cluster.go, command.go and the read files reach Kubernetes. The rest decides from what they return.
package status

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Target names an app by its Canary or by its Deployment.
type Target struct{ Canary, Deployment string }

// App is one look at an app. What does not exist, or was not read, is nil.
type App struct {
	Target    Target
	Namespace string
	Canary    *v1alpha1.Canary
	// Rollout is the attempt that the Canary's status names.
	Rollout *v1alpha1.Rollout
	// Releases has the oldest first.
	Releases []v1alpha1.Release
	Groups   Groups

	Deployment *appsv1.Deployment
	// DeploymentMissing says that it was looked for, and does not exist.
	DeploymentMissing bool
	// Template and Approval are the Deployment's.
	Template workload.Template
	Approval hold.Approval

	// History has the newest attempt first. It is filled by ReadHistory.
	History []v1alpha1.Rollout
	// snapshot is the approved template, where that is too large for the Approval.
	snapshot workload.Template
	// retained has the templates of main's ReplicaSets by revision, and owners each ReplicaSet's Deployment.
	// Both are filled by ReadReplicaSets.
	retained map[string]workload.Template
	owners   map[string]string
	// Daemons is filled from ReadDaemons.
	Daemons Daemons
	// Pods is filled by ReadPods.
	Pods []Pod
}

// Groups are the Deployments that a pipeline runs. One that does not exist is nil.
type Groups struct{ Canary, Control *unstructured.Unstructured }

// Request sums up what the groups ask for, by the annotations with this prefix.
func (g Groups) Request(prefix string) string {
	return workload.PipelineRequest(prefix, workload.ReadPipelineGroup(g.Canary), workload.ReadPipelineGroup(g.Control))
}

// DeploymentName is a guess where a Canary was named and does not exist.
func (a App) DeploymentName() string {
	if a.Canary != nil {
		return a.Canary.Spec.Deployment
	}
	return cmp.Or(a.Target.Deployment, a.Target.Canary)
}

// Replicas is the count that the Deployment's owner asked for, even while main is shrunk.
func (a App) Replicas() int {
	if a.Deployment == nil {
		return 0
	}
	return a.Approval.Replicas(int(ptr.Deref(a.Deployment.Spec.Replicas, 1)))
}

// Piped reports whether a pipeline runs the app's groups.
func (a App) Piped() bool { return a.Canary != nil && a.Canary.Spec.Pipeline != nil && !a.Observed() }

// Fresh reports whether the Canary's status is about all that was read: its spec, the pod template and a pipeline's groups.
func (a App) Fresh() bool {
	if a.Canary == nil {
		return false
	}
	status := a.Canary.Status
	switch {
	case status.State == "" || status.ObservedGeneration != a.Canary.Generation:
		return false
	case a.DeploymentMissing:
		return status.Reason == string(rollout.ReasonDeploymentNotFound) || status.State == v1alpha1.StateBlocked
	case a.Deployment == nil:
		return true
	case status.ObservedTemplate != a.Template.Hash():
		return false
	case !a.Piped():
		return true
	}
	settings, _ := policy.ReadCanary(a.Canary)
	return status.Pipeline != nil && status.Pipeline.ObservedGroups == a.Groups.Request(settings.AnnotationPrefix)
}

// Orphaned reports whether the Deployment is still held for a Canary that is gone.
func (a App) Orphaned() bool {
	d := a.Deployment
	return d != nil && d.Labels[hold.Label] == hold.Managed && d.Annotations[hold.State] == string(rollout.HealthOrphaned)
}

// Absence says what is missing, where there is no Canary.
func (a App) Absence() string {
	switch {
	case a.Orphaned():
		return fmt.Sprintf("Deployment %s has no Canary: %s", a.Deployment.Name, a.Deployment.Annotations[hold.Message])
	case a.Target.Canary != "":
		return fmt.Sprintf("there is no Canary %s in namespace %s", a.Target.Canary, a.Namespace)
	}
	return fmt.Sprintf("no Canary in namespace %s names Deployment %s", a.Namespace, a.Target.Deployment)
}

// Unfinished says what the Deployment's own rolling update still lacks, or nothing.
func (a App) Unfinished() string {
	status, want := a.Deployment.Status, ptr.Deref(a.Deployment.Spec.Replicas, 1)
	switch {
	case status.ObservedGeneration < a.Deployment.Generation:
		return "Kubernetes has not acted on the Deployment yet"
	case status.UpdatedReplicas < want:
		return fmt.Sprintf("%d of %s updated", status.UpdatedReplicas, Count(want, "pod"))
	case status.Replicas > status.UpdatedReplicas:
		return Count(status.Replicas-status.UpdatedReplicas, "old pod") + " left"
	case status.AvailableReplicas < want:
		return fmt.Sprintf("%d of %s available", status.AvailableReplicas, Count(want, "pod"))
	}
	return ""
}

func (a App) pastProgressDeadline() bool {
	exceeded := slices.ContainsFunc(a.Deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Reason == string(rollout.ReasonProgressDeadlineExceeded)
	})
	return exceeded && a.Deployment.Status.ObservedGeneration >= a.Deployment.Generation
}
