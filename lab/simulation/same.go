package simulation

import (
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
)

// sameState does the work of reflect.DeepEqual, which would take a sixth of the simulation's time.
func sameState(a, b *rollout.State) bool {
	return a.Number == b.Number && a.Revision == b.Revision && a.Previous == b.Previous && a.Trigger == b.Trigger &&
		a.Fingerprint == b.Fingerprint && a.Release == b.Release && a.Stage == b.Stage && a.Substage == b.Substage &&
		a.Phase == b.Phase && a.Wait == b.Wait && a.Ending == b.Ending && a.Result == b.Result &&
		a.StartedAt.Equal(b.StartedAt) && a.EndedAt.Equal(b.EndedAt) && a.PausedBy == b.PausedBy && a.Hotfix == b.Hotfix &&
		a.OverriddenBy == b.OverriddenBy && a.ApprovedBy == b.ApprovedBy && a.Restoring == b.Restoring && a.ControlDropped == b.ControlDropped &&
		a.Provisional == b.Provisional && a.Forgiven == b.Forgiven && a.StartReplicas == b.StartReplicas &&
		a.Traffic == b.Traffic && a.Restart == b.Restart && a.RestartedFor == b.RestartedFor &&
		a.CanaryLimit == b.CanaryLimit && a.Borrowing == b.Borrowing && slices.Equal(a.Sightings, b.Sightings) &&
		slices.Equal(a.Shares, b.Shares) && maps.Equal(a.Zones, b.Zones) &&
		slices.Equal(a.Commands, b.Commands) && slices.EqualFunc(a.Phases, b.Phases, samePhase)
}

func samePhase(a, b rollout.Phase) bool {
	return a.Name == b.Name && a.Percent == b.Percent && a.Pods == b.Pods && a.Achieved == b.Achieved && a.Outcome == b.Outcome &&
		a.AdvancedBy == b.AdvancedBy && a.ConsentBy == b.ConsentBy && a.StartedAt.Equal(b.StartedAt) &&
		a.ServingAt.Equal(b.ServingAt) && a.EndedAt.Equal(b.EndedAt) && a.ProvenAt.Equal(b.ProvenAt) && a.EvidenceFrom.Equal(b.EvidenceFrom) &&
		a.ReplicaSets.Canary == b.ReplicaSets.Canary && a.ReplicaSets.Control == b.ReplicaSets.Control &&
		slices.Equal(a.ReplicaSets.Main, b.ReplicaSets.Main) && slices.Equal(a.Unjudged, b.Unjudged) &&
		a.ProvenLater == b.ProvenLater && slices.Equal(a.Runs, b.Runs) && sameRules(&a.Rules, &b.Rules)
}

func sameRules(a, b *rollout.Rules) bool {
	return a.Analysis == b.Analysis && a.MaxDuration == b.MaxDuration && a.Manual == b.Manual && a.Soak == b.Soak &&
		slices.Equal(a.Predeploy, b.Predeploy) && slices.Equal(a.Verify, b.Verify) && slices.Equal(a.Postdeploy, b.Postdeploy)
}
