// Package record maps between the state machine's state and the Rollout that stores it.
package record

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// Load returns the state that a Rollout holds.
func Load(r *v1alpha1.Rollout) rollout.State {
	spec, status := r.Spec, r.Status
	state := rollout.State{
		Number: int(spec.Attempt), Revision: rollout.Revision{Name: spec.Revision, HashWithoutRestarts: spec.Essence},
		Previous: spec.Previous, Trigger: rollout.Trigger(spec.Trigger), Fingerprint: spec.Fingerprint, Release: spec.Release,
		Stage: rollout.Stage(status.Stage), Substage: rollout.Substage(status.Substage), Ending: rollout.Ending(status.Ending),
		StartedAt: status.StartedAt.Time, EndedAt: status.EndedAt.Time,
		ApprovedBy: status.ApprovedBy, PausedBy: status.PausedBy, ControlDropped: status.ControlDropped, Forgiven: status.Forgiven,
		Hotfix: status.Hotfix, OverriddenBy: status.OverriddenBy, Restoring: status.Restoring, RestartedFor: status.RestartedFor,
		Provisional: status.Provisional, StartReplicas: int(status.StartReplicas),
		CanaryLimit: int(status.CanaryLimit), Borrowing: status.Borrowing,
		Shares: loadShares(status.Shares), Zones: loadZones(status.Zones),
	}
	for _, fault := range status.Faults {
		state.Sightings = append(state.Sightings, rollout.Sighting{Subject: fault.Subject, Since: fault.Since.Time})
	}
	if t := status.Traffic; t != nil {
		state.Traffic = rollout.Traffic{
			Router: t.Router, DrainDelay: t.DrainDelay.Duration, Since: t.Since.Time, Resets: int(t.Resets), Abandoned: t.Abandoned,
			Split: rollout.Split{Pinned: t.Pinned, Canary: t.Canary, Control: t.Control, Percent: percent(t.Percent), Standby: rollout.Backends(t.Standby)},
		}
	}
	if wait := status.Wait; wait != nil {
		state.Wait = rollout.Wait{Cause: loadCause(wait.Cause), Since: wait.Since.Time, Deadline: wait.Deadline.Time}
	}
	if status.Result != nil {
		state.Result = loadCause(*status.Result)
	}
	if restart := status.Restart; restart != nil {
		state.Restart = rollout.Restart{Before: restart.Before.Time, Deadline: restart.Deadline.Time}
	}
	for i, phase := range status.Phases {
		state.Phases = append(state.Phases, loadPhase(phase))
		if phase.Name == status.Phase {
			state.Phase = i
		}
	}
	for _, c := range status.Commands {
		state.Commands = append(state.Commands, rollout.Receipt{
			ID: c.UID, Verb: rollout.Verb(c.Action), By: c.RequestedBy, Why: c.Reason, At: c.At.Time,
			Answer: rollout.Answer(c.Outcome), Message: c.Message,
		})
	}
	if status.Substage == "" && status.Ending == "" {
		state.Substage, state.Ending = version1Substage(state), version1Ending(state)
	}
	return state
}

func loadCause(cause v1alpha1.Cause) rollout.Cause {
	return rollout.Cause{Reason: rollout.Reason(cause.Reason), Message: cause.Message}
}

func storeCause(cause rollout.Cause) v1alpha1.Cause {
	return v1alpha1.Cause{Reason: string(cause.Reason), Message: cause.Message}
}

func loadPhase(phase v1alpha1.PhaseStatus) rollout.Phase {
	var unjudged []rollout.Stretch
	for _, stretch := range phase.Unjudged {
		unjudged = append(unjudged, rollout.Stretch{From: stretch.From.Time, To: stretch.To.Time, Why: stretch.Message})
	}
	return rollout.Phase{
		Name: phase.Name, Percent: percent(phase.Percent), Achieved: percent(phase.Achieved), Unjudged: unjudged,
		Pods:    rollout.Counts{Main: int(phase.Main), Canary: int(phase.Canary), Control: int(phase.Control)},
		Outcome: rollout.Outcome(phase.Outcome), AdvancedBy: phase.AdvancedBy, ConsentBy: phase.ConsentBy,
		StartedAt: phase.StartedAt.Time, ServingAt: phase.ServingAt.Time, EndedAt: phase.EndedAt.Time,
		ReplicaSets: rollout.ReplicaSets(phase.ReplicaSets), Rules: loadRules(phase.Rules), Runs: loadRuns(phase.Jobs),
		ProvenAt: phase.ProvenAt.Time, EvidenceFrom: phase.EvidenceFrom.Time, ProvenLater: phase.ProvenLater,
	}
}

// Store writes the state into a Rollout, keeping what the state does not cover: its evidence, measured shares and conditions.
func Store(state rollout.State, r *v1alpha1.Rollout) {
	spec, before := &r.Spec, r.Status
	spec.Attempt, spec.Revision, spec.Essence = int32(state.Number), state.Revision.Name, state.Revision.HashWithoutRestarts
	spec.Previous, spec.Trigger = state.Previous, string(state.Trigger)
	spec.Fingerprint, spec.Release = state.Fingerprint, state.Release
	status := v1alpha1.RolloutStatus{
		ObservedGeneration: r.Generation, Conditions: slices.Clone(before.Conditions),
		Stage: string(state.Stage), Phase: state.Phases[state.Phase].Name,
		StartedAt: metav1.NewTime(state.StartedAt), EndedAt: metav1.NewTime(state.EndedAt),
		ApprovedBy: state.ApprovedBy, PausedBy: state.PausedBy, ControlDropped: state.ControlDropped, Forgiven: state.Forgiven,
		Hotfix: state.Hotfix, OverriddenBy: state.OverriddenBy, Restoring: state.Restoring, RestartedFor: state.RestartedFor,
		Provisional: state.Provisional, StartReplicas: int32(state.StartReplicas),
		CanaryLimit: int32(state.CanaryLimit), Borrowing: state.Borrowing,
		Shares: storeShares(state.Shares), Zones: storeZones(state.Zones),
	}
	for _, fault := range state.Sightings {
		status.Faults = append(status.Faults, v1alpha1.Sighting{Subject: fault.Subject, Since: metav1.NewTime(fault.Since)})
	}
	if t := state.Traffic; t.Router != "" {
		status.Traffic = &v1alpha1.TrafficStatus{
			Router: t.Router, DrainDelay: metav1.Duration{Duration: t.DrainDelay}, Since: metav1.NewTime(t.Since),
			Resets: int32(t.Resets), Abandoned: t.Abandoned,
			Pinned: t.Split.Pinned, Canary: t.Split.Canary, Control: t.Split.Control, Percent: number(t.Split.Percent),
			Standby: int32(t.Split.Standby),
		}
	}
	if wait := state.Wait; !wait.IsZero() {
		status.Wait = &v1alpha1.Wait{
			Cause: storeCause(wait.Cause),
			Since: metav1.NewTime(wait.Since).Rfc3339Copy(), Deadline: metav1.NewTime(wait.Deadline).Rfc3339Copy(),
		}
	}
	if !state.Result.IsZero() {
		status.Result = new(storeCause(state.Result))
	}
	if restart := state.Restart; !restart.Before.IsZero() {
		status.Restart = &v1alpha1.Restart{Before: metav1.NewTime(restart.Before), Deadline: metav1.NewTime(restart.Deadline)}
	}
	for i, phase := range state.Phases {
		status.Phases = append(status.Phases, storePhase(phase))
		if i < len(before.Phases) {
			status.Phases[i].Evidence, status.Phases[i].Measured = before.Phases[i].Evidence, before.Phases[i].Measured
		}
	}
	for _, c := range state.Commands {
		status.Commands = append(status.Commands, v1alpha1.Receipt{
			UID: c.ID, Action: string(c.Verb), RequestedBy: c.By, Reason: c.Why, At: metav1.NewTime(c.At),
			Outcome: string(c.Answer), Message: c.Message,
		})
	}
	// Substage and Ending alone are no change. Under an older CRD, which prunes them, every step would otherwise write.
	if !equality.Semantic.DeepEqual(status, before) {
		status.Substage, status.Ending = string(state.Substage), string(state.Ending)
	}
	r.Status = status
}

func storePhase(phase rollout.Phase) v1alpha1.PhaseStatus {
	var unjudged []v1alpha1.Stretch
	for _, stretch := range phase.Unjudged {
		unjudged = append(unjudged, v1alpha1.Stretch{
			From: metav1.NewTime(stretch.From), To: metav1.NewTime(stretch.To), Message: stretch.Why,
		})
	}
	return v1alpha1.PhaseStatus{
		Name: phase.Name, Percent: number(phase.Percent), Achieved: number(phase.Achieved), Unjudged: unjudged,
		Main: int32(phase.Pods.Main), Canary: int32(phase.Pods.Canary), Control: int32(phase.Pods.Control),
		Outcome: string(phase.Outcome), AdvancedBy: phase.AdvancedBy, ConsentBy: phase.ConsentBy,
		StartedAt: metav1.NewTime(phase.StartedAt), ServingAt: metav1.NewTime(phase.ServingAt), EndedAt: metav1.NewTime(phase.EndedAt),
		ReplicaSets: v1alpha1.ReplicaSets(phase.ReplicaSets), Rules: storeRules(phase.Rules), Jobs: storeRuns(phase.Runs),
		ProvenAt: metav1.NewTime(phase.ProvenAt), EvidenceFrom: metav1.NewTime(phase.EvidenceFrom), ProvenLater: phase.ProvenLater,
	}
}

func percent(number v1alpha1.Number) rollout.Percent {
	value, _ := strconv.ParseFloat(string(number), 64) // written by number
	return rollout.Percent(math.Round(100 * value))
}

func number(percent rollout.Percent) v1alpha1.Number {
	return v1alpha1.Number(strings.TrimSuffix(percent.String(), "%"))
}
