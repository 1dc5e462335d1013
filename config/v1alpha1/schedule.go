package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterSchedule says when the rollouts of every Canary in the cluster may start or advance. All schedules must agree.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=haldane
// +kubebuilder:printcolumn:name=Zone,type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	Spec Schedule `json:"spec"`
}

// Schedule says when rollouts may start or advance. It never delays a rollback.
type Schedule struct {
	// TimeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
	// Windows are the only times at which rollouts may start or advance. With no windows, any time is allowed.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	Windows []Window `json:"windows,omitempty"`
	// Freezes are times at which rollouts may not start or advance, even in a window.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	Freezes []Freeze `json:"freezes,omitempty"`
}

// Window is a recurring period of time.
type Window struct {
	// Start is a cron expression of five fields, such as 0 9 * * MON-THU.
	// +kubebuilder:validation:MaxLength=200
	Start string `json:"start"`
	// Duration is the window's length in wall-clock time, from 1m to 7d.
	Duration Duration `json:"duration"`
}

// Freeze is a span of dates.
type Freeze struct {
	// From is a date, such as 2026-12-21, or a time, such as 2026-12-21T14:00.
	// +kubebuilder:validation:MaxLength=40
	From string `json:"from"`
	// To has the same format as From. A date includes its whole day.
	// +kubebuilder:validation:MaxLength=40
	To string `json:"to"`
	// Reason is shown while a rollout waits for the freeze to end.
	// +kubebuilder:validation:MaxLength=200
	Reason string `json:"reason,omitempty"`
}

// ClusterScheduleList is a list of ClusterSchedules.
//
// +kubebuilder:object:root=true
type ClusterScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterSchedule `json:"items"`
}
