package rollout

import "fmt"

// Reason says why, in one word that programs may rely on. Statuses, events and notifications carry it.
type Reason string

// Because returns a cause with a formatted message.
func Because(reason Reason, format string, args ...any) Cause {
	return Cause{reason, fmt.Sprintf(format, args...)}
}

// Waits that end by themselves. rollout/status says who can end each wait, and by which commands.
const (
	ReasonAnalysing        Reason = "Analysing"
	ReasonApplying         Reason = "Applying"
	ReasonCanaryNotReady   Reason = "CanaryNotReady"
	ReasonChangeIncoming   Reason = "ChangeIncoming"
	ReasonChangingMode     Reason = "ChangingMode"
	ReasonCheckingConfig   Reason = "CheckingConfig"
	ReasonClearing         Reason = "Clearing"
	ReasonControlNotReady  Reason = "ControlNotReady"
	ReasonDraining         Reason = "Draining"
	ReasonFinishing        Reason = "Finishing"
	ReasonMainIsMixed      Reason = "MainIsMixed"
	ReasonMainNotReady     Reason = "MainNotReady"
	ReasonNoData           Reason = "NoData"
	ReasonQueued           Reason = "Queued"
	ReasonRestoring        Reason = "Restoring"
	ReasonRestoringMain    Reason = "RestoringMain"
	ReasonRunningJob       Reason = "RunningJob"
	ReasonScaledToZero     Reason = "ScaledToZero"
	ReasonSoaking          Reason = "Soaking"
	ReasonUpdatingGroups   Reason = "UpdatingGroups"
	ReasonUpdatingMain     Reason = "UpdatingMain"
	ReasonWaitingForPods   Reason = "WaitingForPods"
	ReasonWaitingForRouter Reason = "WaitingForRouter"
	ReasonWindowClosed     Reason = "WindowClosed"
	ReasonWithdrawing      Reason = "Withdrawing"
)

// Waits for a person.
const (
	ReasonConfigShared      Reason = "ConfigShared"
	ReasonDeploymentPaused  Reason = "DeploymentPaused"
	ReasonInconclusive      Reason = "Inconclusive"
	ReasonJobFailed         Reason = "JobFailed"
	ReasonNeedsRelease      Reason = "NeedsRelease"
	ReasonPaused            Reason = "Paused"
	ReasonTooLittleTraffic  Reason = "TooLittleTraffic"
	ReasonWaitingForAdvance Reason = "WaitingForAdvance"
)

// What must be mended. Each blocks a Canary, or holds up or stalls its rollout.
const (
	ReasonAutoscalerConflict     Reason = "AutoscalerConflict"
	ReasonDeploymentIsGroup      Reason = "DeploymentIsGroup"
	ReasonDeploymentNotFound     Reason = "DeploymentNotFound"
	ReasonDuplicateCanary        Reason = "DuplicateCanary"
	ReasonInvalidCanary          Reason = "InvalidCanary"
	ReasonInvalidTemplate        Reason = "InvalidTemplate"
	ReasonLedgerDamaged          Reason = "LedgerDamaged"
	ReasonMainConfigMissing      Reason = "MainConfigMissing"
	ReasonNameTaken              Reason = "NameTaken"
	ReasonNameTooLong            Reason = "NameTooLong"
	ReasonNoProvider             Reason = "NoProvider"
	ReasonNoRevisionHistory      Reason = "NoRevisionHistory"
	ReasonNothingToRestore       Reason = "NothingToRestore"
	ReasonPolicyNotCopied        Reason = "PolicyNotCopied"
	ReasonPolicyUnreadable       Reason = "PolicyUnreadable"
	ReasonRecreateStrategy       Reason = "RecreateStrategy"
	ReasonRestoreStalled         Reason = "RestoreStalled"
	ReasonRouteContested         Reason = "RouteContested"
	ReasonRouteNotFound          Reason = "RouteNotFound"
	ReasonRouteRefused           Reason = "RouteRefused"
	ReasonRouteUnusable          Reason = "RouteUnusable"
	ReasonRouterNotInstalled     Reason = "RouterNotInstalled"
	ReasonSelectorMatchesNothing Reason = "SelectorMatchesNothing"
	ReasonServiceMissesCanary    Reason = "ServiceMissesCanary"
	ReasonServiceMissesMain      Reason = "ServiceMissesMain"
	ReasonServiceNotPinned       Reason = "ServiceNotPinned"
	ReasonServiceNotFound        Reason = "ServiceNotFound"
	ReasonTemplateNotFound       Reason = "TemplateNotFound"
	ReasonWebhookNotAllowed      Reason = "WebhookNotAllowed"
)

// What must be mended where a pipeline runs the groups.
const (
	ReasonControlAlone   Reason = "ControlAlone"
	ReasonGroupNotReady  Reason = "GroupNotReady"
	ReasonGroupsDisagree Reason = "GroupsDisagree"
	ReasonGroupsOverlap  Reason = "GroupsOverlap"
	ReasonInvalidPercent Reason = "InvalidPercent"
	ReasonPercentMissing Reason = "PercentMissing"
	ReasonPercentTooHigh Reason = "PercentTooHigh"
	ReasonPortMissing    Reason = "PortMissing"
	ReasonStillHeld      Reason = "StillHeld"
)

// Why a revision is promoted.
const (
	ReasonAdvanced       Reason = "Advanced"
	ReasonAnalysisPassed Reason = "AnalysisPassed"
	ReasonFirstRelease   Reason = "FirstRelease"
	ReasonNoCanary       Reason = "NoCanary"
	ReasonPromotedByHand Reason = "PromotedByHand"
	ReasonUnproven       Reason = "Unproven"
)

// The triggers that go straight to stable.
const (
	ReasonFirstDeployment Reason = "FirstDeployment"
	ReasonHotfix          Reason = "Hotfix"
	ReasonReapplied       Reason = "Reapplied"
	ReasonRestart         Reason = "Restart"
	ReasonReturn          Reason = "Return"
)

// Why a revision is rolled back. So is the reason of any wait that reaches its deadline.
const (
	ReasonAborted            Reason = "Aborted"
	ReasonAnalysisFailed     Reason = "AnalysisFailed"
	ReasonApprovalNotWritten Reason = "ApprovalNotWritten"
	ReasonCanaryEdited       Reason = "CanaryEdited"
	ReasonCanaryRemoved      Reason = "CanaryRemoved"
	ReasonConfigChanged      Reason = "ConfigChanged"
	ReasonCopyMissing        Reason = "CopyMissing"
	ReasonNoRoom             Reason = "NoRoom"
	ReasonRejectedEarlier    Reason = "RejectedEarlier"
	ReasonReleaseUnreadable  Reason = "ReleaseUnreadable"
)

// The faults of a canary's pods, for which it is rolled back too.
const (
	ReasonConfigError       Reason = "ConfigError"
	ReasonCrashLoop         Reason = "CrashLoop"
	ReasonEvicted           Reason = "Evicted"
	ReasonImagePullFailed   Reason = "ImagePullFailed"
	ReasonOutOfMemory       Reason = "OutOfMemory"
	ReasonPodCreationFailed Reason = "PodCreationFailed"
	ReasonUnschedulable     Reason = "Unschedulable"
)

// Why an attempt or a Release is superseded.
const (
	ReasonBypassed      Reason = "Bypassed"
	ReasonNewRelease    Reason = "NewRelease"
	ReasonNewRevision   Reason = "NewRevision"
	ReasonNotManaged    Reason = "NotManaged"
	ReasonPolicyChanged Reason = "PolicyChanged"
	ReasonReadopted     Reason = "Readopted"
	ReasonReverted      Reason = "Reverted"
)

// The reasons of an object with nothing to wait for.
const (
	ReasonApproved         Reason = "Approved"
	ReasonGroupsActive     Reason = "GroupsActive"
	ReasonGroupsInactive   Reason = "GroupsInactive"
	ReasonMainScaledToZero Reason = "MainScaledToZero"
	ReasonNoGroups         Reason = "NoGroups"
	ReasonSelectorStillCut Reason = "SelectorStillCut"
	ReasonServiceBridged   Reason = "ServiceBridged"
	ReasonServicePinned    Reason = "ServicePinned"
	ReasonStarting         Reason = "Starting"
	ReasonValid            Reason = "Valid"
)

// What the template auto has found, and what an app lacks.
const (
	ReasonMetricsFound    Reason = "MetricsFound"
	ReasonNoErrorMetric   Reason = "NoErrorMetric"
	ReasonNoLatencyMetric Reason = "NoLatencyMetric"
	ReasonNoMetrics       Reason = "NoMetrics"
	ReasonSearchFailed    Reason = "SearchFailed"
	ReasonSearching       Reason = "Searching"
)

// Why a ClusterCanaryPolicy does not apply as it is written.
const (
	ReasonInvalidPolicy     Reason = "InvalidPolicy"
	ReasonManagedByFlagger  Reason = "ManagedByFlagger"
	ReasonNothingSelected   Reason = "NothingSelected"
	ReasonOptedOut          Reason = "OptedOut"
	ReasonOwnedByController Reason = "OwnedByController"
	ReasonPolicyConflict    Reason = "PolicyConflict"
	ReasonPolicyUnchecked   Reason = "PolicyUnchecked"
)

// The stages. Each is the reason of the event that begins it, or of an attempt that waits for nothing in particular.
const (
	ReasonDemoting         Reason = "Demoting"
	ReasonDemotionStalled  Reason = "DemotionStalled"
	ReasonPromoted         Reason = "Promoted"
	ReasonPromoting        Reason = "Promoting"
	ReasonPromotionStalled Reason = "PromotionStalled"
	ReasonRolledBack       Reason = "RolledBack"
	ReasonScaling          Reason = "Scaling"
	ReasonSuperseded       Reason = "Superseded"
	ReasonVerifying        Reason = "Verifying"
)

// The reasons that only events have.
const (
	ReasonAdopted                 Reason = "Adopted"
	ReasonBackupMissing           Reason = "BackupMissing"
	ReasonCanaryLimited           Reason = "CanaryLimited"
	ReasonCommandApplied          Reason = "CommandApplied"
	ReasonCommandRefused          Reason = "CommandRefused"
	ReasonConfigEditedInPlace     Reason = "ConfigEditedInPlace"
	ReasonConfigKept              Reason = "ConfigKept"
	ReasonControlDropped          Reason = "ControlDropped"
	ReasonDisruptionBudgetDiluted Reason = "DisruptionBudgetDiluted"
	ReasonFailedPodKept           Reason = "FailedPodKept"
	ReasonFailedPodNotKept        Reason = "FailedPodNotKept"
	ReasonJobStarted              Reason = "JobStarted"
	ReasonJobSucceeded            Reason = "JobSucceeded"
	ReasonMemoryAutoscaler        Reason = "MemoryAutoscaler"
	ReasonPhaseAdvanced           Reason = "PhaseAdvanced"
	ReasonPhasePassed             Reason = "PhasePassed"
	ReasonPhaseExtended           Reason = "PhaseExtended"
	ReasonPhaseStarted            Reason = "PhaseStarted"
	ReasonPhaseUnproven           Reason = "PhaseUnproven"
	ReasonPodsBorrowed            Reason = "PodsBorrowed"
	ReasonReleased                Reason = "Released"
	ReasonRestartStalled          Reason = "RestartStalled"
	ReasonReplicaSetCreated       Reason = "ReplicaSetCreated"
	ReasonRestarting              Reason = "Restarting"
	ReasonRestarted               Reason = "Restarted"
	ReasonRestoreDeferred         Reason = "RestoreDeferred"
	ReasonRouteReset              Reason = "RouteReset"
	ReasonScheduleOverridden      Reason = "ScheduleOverridden"
	ReasonSelectorCut             Reason = "SelectorCut"
	ReasonStarted                 Reason = "Started"
	ReasonSwitchDropped           Reason = "SwitchDropped"
	ReasonUnknownChannel          Reason = "UnknownChannel"
	ReasonWeightsChanged          Reason = "WeightsChanged"
	ReasonWriteRefused            Reason = "WriteRefused"
)

// The reasons that the daemon cannot give, and so whoever looks at the app does. The last is Kubernetes' own.
const (
	ReasonCanaryDeleted            Reason = "CanaryDeleted"
	ReasonNotYetObserved           Reason = "NotYetObserved"
	ReasonProgressDeadlineExceeded Reason = "ProgressDeadlineExceeded"
)
