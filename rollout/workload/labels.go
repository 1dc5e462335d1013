package workload

// The labels of a group's pods, beside the user's own.
const (
	// GroupLabel holds the role. It is on the groups' Services and on jobs too.
	GroupLabel    = "haldane.dev/group"
	RevisionLabel = "haldane.dev/revision"
	// OwnerLabel holds the UID of the user's Deployment.
	OwnerLabel = "haldane.dev/owner"
)

// The annotations that say what one of Haldane's objects was made for.
const (
	DeploymentAnnotation = "haldane.dev/deployment"
	RolloutAnnotation    = "haldane.dev/rollout"
	RolloutUIDAnnotation = "haldane.dev/rollout-uid"
	// ServiceAnnotation names the user's Service that a group's was made from, unless that is the Canary's own.
	ServiceAnnotation = "haldane.dev/service"
	// RenderAnnotation names the template that a Release's canary has.
	RenderAnnotation = "haldane.dev/render"
	// RunAnnotation holds the ID of a job's run.
	RunAnnotation = "haldane.dev/run"
)

// NoBackupLabel, set to "true", has Velero leave an object out of its backups. It is on what admission would refuse to restore.
const NoBackupLabel = "velero.io/exclude-from-backup"

// KeptGroup is the GroupLabel of a failed canary's pod that is kept for debugging, and KeptUntilAnnotation says when it is deleted.
const (
	KeptGroup           = "kept"
	KeptUntilAnnotation = "haldane.dev/kept-until"
)
