package status

import "github.com/haldane-dev/haldane/rollout"

// Party is who can end a wait.
type Party int

// The parties.
const (
	// Haldane ends the wait by itself, once pods, the router, the judge or the clock allow.
	Haldane Party = iota
	// Decider is a person who must make a decision, and so is notified.
	Decider
	// Pauser is the person who asked for the wait, and needs no telling.
	Pauser
	// Owner is the app's owner, who must fix what the message names.
	Owner
)

// Wait says how a wait for one reason can end.
type Wait struct {
	EndedBy Party
	// Verbs are the commands that are meant for this wait. Shortcuts end it too, but are never advised.
	Verbs, Shortcuts []rollout.Verb
	// Regardless says what an advance does, where that is more than opening a gate.
	Regardless string
	// MayGoOn says that the deadline need not bring a rollback.
	MayGoOn bool
}

// WaitFor returns the row of a reason. One from a newer daemon is taken to end by itself.
func WaitFor(reason rollout.Reason) Wait {
	wait, _ := lookUpWait(reason)
	return wait
}

// lookUpWait is the table of waits. A test holds docs/rollouts.md and the alert rules to it.
func lookUpWait(reason rollout.Reason) (wait Wait, found bool) {
	type verbs = []rollout.Verb
	const unproven = "continue to the next phase without a verdict"
	switch reason {
	case rollout.ReasonWaitingForAdvance:
		return Wait{EndedBy: Decider, Verbs: verbs{rollout.VerbAdvance}}, true
	case rollout.ReasonInconclusive, rollout.ReasonTooLittleTraffic:
		return Wait{EndedBy: Decider, Verbs: verbs{rollout.VerbAdvance}, Regardless: unproven}, true
	case rollout.ReasonConfigShared:
		const shared = "change the shared config for every workload that uses it"
		return Wait{EndedBy: Decider, Verbs: verbs{rollout.VerbAdvance}, Regardless: shared}, true
	case rollout.ReasonJobFailed:
		return Wait{EndedBy: Decider, Verbs: verbs{rollout.VerbRetryJob, rollout.VerbIgnoreJob}}, true
	case rollout.ReasonNeedsRelease:
		return Wait{EndedBy: Decider, Verbs: verbs{rollout.VerbPromote}}, true

	case rollout.ReasonPaused:
		return Wait{EndedBy: Pauser, Verbs: verbs{rollout.VerbResume}}, true
	case rollout.ReasonDeploymentPaused:
		return Wait{EndedBy: Pauser}, true

	case rollout.ReasonAnalysing:
		return Wait{Shortcuts: verbs{rollout.VerbAdvance}, Regardless: unproven}, true
	case rollout.ReasonSoaking:
		return Wait{Verbs: verbs{rollout.VerbAdvance}, MayGoOn: true}, true
	case rollout.ReasonWindowClosed:
		return Wait{Verbs: verbs{rollout.VerbOverride}, MayGoOn: true}, true
	case rollout.ReasonRunningJob:
		return Wait{Shortcuts: verbs{rollout.VerbTerminateJob, rollout.VerbIgnoreJob}, MayGoOn: true}, true
	case rollout.ReasonControlNotReady, rollout.ReasonMainNotReady:
		return Wait{MayGoOn: true}, true
	case rollout.ReasonApplying, rollout.ReasonCanaryNotReady, rollout.ReasonChangeIncoming, rollout.ReasonChangingMode, rollout.ReasonCheckingConfig,
		rollout.ReasonClearing, rollout.ReasonDraining, rollout.ReasonFinishing, rollout.ReasonMainIsMixed, rollout.ReasonNoData,
		rollout.ReasonQueued, rollout.ReasonRestoring, rollout.ReasonRestoringMain, rollout.ReasonScaledToZero,
		rollout.ReasonUpdatingGroups, rollout.ReasonUpdatingMain, rollout.ReasonWaitingForPods, rollout.ReasonWaitingForRouter,
		rollout.ReasonWithdrawing:
		return Wait{}, true

	case rollout.ReasonNoRoom:
		return Wait{EndedBy: Owner, MayGoOn: true}, true
	case rollout.ReasonAutoscalerConflict, rollout.ReasonDeploymentIsGroup, rollout.ReasonInvalidCanary, rollout.ReasonInvalidTemplate,
		rollout.ReasonLedgerDamaged, rollout.ReasonMainConfigMissing, rollout.ReasonNameTaken, rollout.ReasonNameTooLong,
		rollout.ReasonNoProvider, rollout.ReasonNoRevisionHistory, rollout.ReasonNothingToRestore, rollout.ReasonRecreateStrategy,
		rollout.ReasonPolicyNotCopied, rollout.ReasonPolicyUnreadable,
		rollout.ReasonRestoreStalled, rollout.ReasonRouteNotFound, rollout.ReasonRouteRefused, rollout.ReasonRouteUnusable,
		rollout.ReasonRouterNotInstalled, rollout.ReasonSelectorMatchesNothing, rollout.ReasonServiceMissesCanary,
		rollout.ReasonServiceMissesMain, rollout.ReasonServiceNotFound, rollout.ReasonServiceNotPinned,
		rollout.ReasonTemplateNotFound, rollout.ReasonWebhookNotAllowed:
		return Wait{EndedBy: Owner}, true
	default:
		return Wait{}, false
	}
}
