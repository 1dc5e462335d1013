package evidence

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PodLog is the end of the log of a failed canary or job, with its exit code and events. The daemon writes it once,
// and it is deleted with its Rollout. Grant read access only to those who may read pod logs.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Pod,type=string,JSONPath=`.spec.pod`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PodLog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PodLogSpec `json:"spec"`
}

// PodLogSpec is what was seen of the pod when it failed.
type PodLogSpec struct {
	// Pod names the pod. It is empty for a Job that never got one.
	Pod string `json:"pod,omitempty"`
	// Node names the pod's node.
	Node string `json:"node,omitempty"`
	// Containers lists the pod's containers, with the failed ones first.
	Containers []Container `json:"containers,omitempty"`
	// Events are the pod's latest, oldest first.
	Events []Event `json:"events,omitempty"`
	// Missing says what could not be read, and why.
	Missing []string `json:"missing,omitempty"`
	// NotKept says why no pod was kept, though the Canary has keepFailedPod.
	NotKept string `json:"notKept,omitempty"`
}

// Container is one of a pod's containers.
type Container struct {
	Name string `json:"name"`
	// Init is set for an init container.
	Init bool `json:"init,omitempty"`
	// State is Ready, NotReady, or Kubernetes' reason, such as Error, OOMKilled or ImagePullBackOff.
	State string `json:"state"`
	// ExitCode is from the container's last run that ended.
	ExitCode *int32 `json:"exitCode,omitempty"`
	Restarts int32  `json:"restarts,omitempty"`
	// Message is the kubelet's, or the container's termination message.
	Message string `json:"message,omitempty"`
	// Log has the last lines. For a container that was restarted, they are from the run that ended.
	Log []string `json:"log,omitempty"`
}

// Event is one of Kubernetes' events.
type Event struct {
	At metav1.Time `json:"at,omitempty,omitzero"`
	// Warning is true for an event of the type Warning.
	Warning bool   `json:"warning,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Count   int32  `json:"count,omitempty"`
}

// PodLogList is a list of PodLogs.
//
// +kubebuilder:object:root=true
type PodLogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodLog `json:"items"`
}
