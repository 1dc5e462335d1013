package v1alpha1

// FilledIn is what the daemon has chosen for the fields that a Canary's spec leaves out. The choices change only
// between rollouts.
type FilledIn struct {
	// Policy is set while a ClusterCanaryPolicy applies to the Deployment.
	Policy *PolicyInForce `json:"policy,omitempty"`
	// DefaultPercentages are chosen from the Deployment's size. They are set if neither the Canary nor a policy sets
	// percentages.
	// +listType=atomic
	DefaultPercentages []Number `json:"defaultPercentages,omitempty"`
	// Auto is what the template auto has found, and is set where the analysis names that template.
	Auto *AutoStatus `json:"auto,omitempty"`
	// Lacks lists what the app still needs before Haldane can fully judge and enforce its releases, and how to fix each
	// item.
	// +listType=atomic
	Lacks []Cause `json:"lacks,omitempty"`
}

// PolicyInForce says what ClusterCanaryPolicies give a Canary.
type PolicyInForce struct {
	// Names lists the policies that select the Deployment, oldest first.
	// +listType=atomic
	Names []string `json:"names"`
	// Generated says that Haldane created the Canary, and deletes it once no policy selects the Deployment.
	Generated bool `json:"generated,omitempty"`
	// Inherited has the values that apply in addition to the Canary's spec.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Inherited CanarySpec `json:"inherited,omitzero"`
	// Fields says where the value of each field that is set comes from: Canary, ClusterCanaryPolicy/NAME, or default.
	Fields map[string]string `json:"fields,omitempty"`
	// Conflicts lists the fields that two policies set to different values.
	// +listType=atomic
	Conflicts []PolicyConflict `json:"conflicts,omitempty"`
	// Unused lists the policies' fields that cannot be combined with this Canary's own.
	// +listType=atomic
	Unused []string `json:"unused,omitempty"`
	// ObservedBecause is the reason, from lacks, why the Deployment is only observed although its policy's mode is
	// enforce.
	ObservedBecause string `json:"observedBecause,omitempty"`
	// Pending says that the policies have changed since the running rollout began. The change applies from the next
	// rollout.
	Pending bool `json:"pending,omitempty"`
}

// PolicyConflict is a field about which two policies disagree. The older policy's value is used.
type PolicyConflict struct {
	Field string `json:"field"`
	// Used names the policy whose value applies.
	Used string `json:"used"`
	// Ignored names the policy whose value does not.
	Ignored string `json:"ignored"`
}

// AutoStatus is the outcome of the search for an app's metrics.
type AutoStatus struct {
	// Cause has the reason Searching, MetricsFound, NoMetrics or SearchFailed.
	Cause `json:",inline"`
	// Templates are the built-in templates that fit the app's metrics. With none, there is nothing to judge.
	// +listType=atomic
	Templates []ChosenTemplate `json:"templates,omitempty"`
}

// ChosenTemplate is a built-in template, fitted to an app.
type ChosenTemplate struct {
	// Name is that of the built-in template.
	Name string `json:"name"`
	// Args are the arguments that fit it to the app's series.
	Args map[string]string `json:"args,omitempty"`
	// NoLatency says that the template's latency metric is left out, because the app has none.
	NoLatency bool `json:"noLatency,omitempty"`
	// Compares says what it judges, for people.
	Compares string `json:"compares"`
}
