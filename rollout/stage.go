package rollout

// Stage is how far an attempt has come.
type Stage string

// The stages. An attempt ends as Promoted, RolledBack or Superseded.
const (
	Clearing         Stage = "Clearing"
	Scaling          Stage = "Scaling"
	Verifying        Stage = "Verifying"
	Promoting        Stage = "Promoting"
	PromotionStalled Stage = "PromotionStalled"
	Demoting         Stage = "Demoting"
	DemotionStalled  Stage = "DemotionStalled"
	Promoted         Stage = "Promoted"
	RolledBack       Stage = "RolledBack"
	Superseded       Stage = "Superseded"
)

// The stages of a release that is only observed. Neither is [Stage.Active], since Haldane runs nothing for it.
const (
	StageObserving Stage = "Observing"
	StageObserved  Stage = "Observed"
)

// Active reports whether the attempt has begun and not ended.
func (s Stage) Active() bool { return s.testing() || s.promoting() || s.demoting() }

// Stalled reports whether the attempt needs a person in order to end.
func (s Stage) Stalled() bool { return s == PromotionStalled || s == DemotionStalled }

func (s Stage) testing() bool   { return s == Clearing || s == Scaling || s == Verifying }
func (s Stage) promoting() bool { return s == Promoting || s == PromotionStalled }
func (s Stage) demoting() bool  { return s == Demoting || s == DemotionStalled }
func (s Stage) rejected() bool  { return s.demoting() || s == RolledBack }

// Substage is a part of a stage that later decisions depend on. It is empty elsewhere.
type Substage string

// The substages.
const (
	Queued          Substage = "Queued"          // waits for a free slot
	Preparing       Substage = "Preparing"       // waits for predeploy jobs, a window after them, or a check of config
	AwaitingConsent Substage = "AwaitingConsent" // waits for a person to allow a change to shared config
	Applying        Substage = "Applying"        // applies a Release's manifests
	StartingCanary  Substage = "StartingCanary"  // waits for the canary's pods
	UpdatingMain    Substage = "UpdatingMain"    // approves the revision, and follows main's rolling update
	RevertingMain   Substage = "RevertingMain"   // takes main back to the last stable revision
)

// Ending is the kind of an attempt's result. It is set along with State.Result.
type Ending string

// The endings.
const (
	Accepted      Ending = "Accepted"      // the revision is promoted
	Rejected      Ending = "Rejected"      // it failed, or a deadline passed
	Aborted       Ending = "Aborted"       // a person stopped it
	CanaryRemoved Ending = "CanaryRemoved" // it starts again if a Canary returns
	Reverted      Ending = "Reverted"      // the approved revision was applied again
	PolicyChanged Ending = "PolicyChanged" // it starts again under the new policy
	Overtaken     Ending = "Overtaken"     // by a new revision, the bypass or a new adoption
)

// Queued reports whether the attempt waits for a free slot.
func (s State) Queued() bool { return s.Substage == Queued }

// AwaitsConsent reports whether the attempt waits for a person to allow a change to shared config.
func (s State) AwaitsConsent() bool { return s.Substage == AwaitingConsent }

// StartsAgain reports whether the attempt was superseded only to start again under a new policy.
func (s State) StartsAgain() bool { return s.Ending == PolicyChanged }

// RunsCanary reports whether the attempt has got as far as its first phase, and has neither ended nor stalled.
func (s State) RunsCanary() bool {
	return s.Stage.Active() && !s.Stage.Stalled() && len(s.Phases) > 1 && !s.Phases[0].StartedAt.IsZero()
}

// Judged returns the phase whose analysis should be running: the present one, or the one before it
// for as long as the canary keeps that phase's share.
func (s State) Judged() (phase int, found bool) {
	switch {
	case s.Stage == Promoting:
		keepsShare := s.Substage == Preparing || s.Substage == AwaitingConsent
		return s.Phase - 1, keepsShare && s.Phase > 0 && s.Phases[s.Phase-1].Outcome != Skipped
	case s.Stage == Scaling && !s.Provisional:
		return s.Phase - 1, s.Phase > 0 && s.Phases[s.Phase].ServingAt.IsZero()
	}
	return s.Phase, s.Stage == Verifying || s.Stage == Scaling
}
