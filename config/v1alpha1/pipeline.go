package v1alpha1

// Pipeline lets an external pipeline manage the groups. The pipeline creates the Deployments NAME-canary and
// NAME-control, and requests traffic with an annotation on them. Haldane holds nothing back, and judges nothing.
type Pipeline struct {
	// AnnotationPrefix is the prefix of the groups' annotations, PREFIX/canary-percent and PREFIX/canary-active.
	// +kubebuilder:default=haldane.dev
	// +kubebuilder:validation:MaxLength=253
	AnnotationPrefix string `json:"annotationPrefix,omitempty"`
}

// PipelineStatus says what a pipeline's groups get.
type PipelineStatus struct {
	// ObservedGroups is a hash of the groups' identities, percentages and pod templates that this status is about.
	ObservedGroups string `json:"observedGroups"`
	// Percent is the canary's weight in the routes.
	Percent Number `json:"percent"`
	// Achieved is the canary's expected share, which is higher where main's Service selects its pods too. It is not measured.
	Achieved Number `json:"achieved"`
	// Control says that the control has the same weight.
	Control bool `json:"control,omitempty"`
}
