package status

import (
	"cmp"
	"encoding/json"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// The states that the daemon cannot report.
const (
	StatePending  v1alpha1.CanaryState = "Pending"
	StateOrphaned                      = v1alpha1.CanaryState(rollout.HealthOrphaned)
)

// Overview is where an app stands at present. Its JSON is the output of `haldane get` and `haldane status`.
type Overview struct {
	Namespace string `json:"namespace"`
	// Name is the Canary's, and empty for an orphan.
	Name       string `json:"name,omitempty"`
	Deployment string `json:"deployment"`

	State   v1alpha1.CanaryState `json:"state"`
	Reason  rollout.Reason       `json:"reason,omitempty"`
	Message string               `json:"message,omitempty"`
	Phase   string               `json:"phase,omitempty"`
	// Warning says what is wrong with an app that is Stable.
	Warning *v1alpha1.Cause `json:"warning,omitempty"`
	// Stale is set while no daemon works on the app. The state is then the last one that was reported.
	Stale *Stale `json:"stale,omitempty"`
	// Measured is the canary's percentage of the requests in that phase, where a metric counts them.
	Measured v1alpha1.Number `json:"measured,omitempty"`
	// Bridges says of each Service that is not as it was applied how it differs, and why.
	Bridges []string `json:"bridges,omitempty"`

	Revision       string   `json:"revision,omitempty"`
	Images         []string `json:"images,omitempty"`
	Approved       string   `json:"approved,omitempty"`
	ApprovedImages []string `json:"approvedImages,omitempty"`
	// Changes says in one line what the new revision changes.
	Changes string `json:"changes,omitempty"`
	// ConfigMaps names those whose content the new revision changes.
	ConfigMaps []string `json:"configMaps,omitempty"`
}

// Overview never passes a stale status off as the present one.
func (a App) Overview() Overview {
	o := Overview{Namespace: a.Namespace, Deployment: a.DeploymentName(), Stale: a.Stale()}
	if d := a.Deployment; d != nil {
		o.Revision, o.Images = a.Template.Name(), a.Template.Images()
		o.Approved, o.ApprovedImages = d.Annotations[hold.Approved], a.approvedTemplate().Images()
	}
	switch {
	case a.Canary == nil && a.Orphaned():
		o.State, o.Reason, o.Message = StateOrphaned, rollout.ReasonCanaryDeleted, a.Deployment.Annotations[hold.Message]
	case a.Canary == nil:
		o.State, o.Reason, o.Message = StatePending, rollout.ReasonNoCanary, a.Absence()
	case !a.Fresh():
		o.Name, o.State, o.Reason = a.Canary.Name, StatePending, rollout.ReasonNotYetObserved
		o.Message = "the daemon has not reported on the latest change to the Deployment or the Canary yet"
	default:
		status := a.Canary.Status
		o.Name, o.State, o.Reason, o.Message = a.Canary.Name, status.State, rollout.Reason(status.Reason), status.Message
		o.Phase, o.Bridges, o.Approved = status.Phase, status.Bridges, cmp.Or(status.Approved, o.Approved)
		o.Warning = status.Warning
		o.Changes = status.Changes
		if rollout.TemplateName(status.Revision) == o.Revision {
			o.Revision = status.Revision
		}
		if r := a.Rollout; r != nil && r.Spec.Revision == status.Revision && status.Revision != status.Approved {
			o.ConfigMaps = r.Spec.ConfigMaps
		}
		if r := a.Rollout; r != nil && r.Spec.Release != "" && r.Spec.Revision == status.Revision {
			o.Revision, o.Images = r.Spec.Revision, r.Spec.Images
		}
		if r := a.Rollout; r != nil && r.Name == status.Rollout {
			o.Measured = measuredIn(r, status.Phase)
		}
		if status.Pipeline != nil {
			o.Phase = pipedPhase(status.Pipeline)
		}
	}
	return o
}

// LastRolledBack reports whether the app is Stable only because its last release was rolled back.
func (o Overview) LastRolledBack() bool {
	return o.Warning != nil && o.Warning.Reason == string(rollout.ReasonRolledBack)
}

func measuredIn(r *v1alpha1.Rollout, name string) v1alpha1.Number {
	for _, phase := range r.Status.Phases {
		if phase.Name == name {
			return phase.Measured
		}
	}
	return ""
}

// pipedPhase names the share in force as a rollout's phase would be named.
func pipedPhase(status *v1alpha1.PipelineStatus) string {
	percent, err := policy.ParsePercent(string(status.Percent))
	if err != nil || percent == 0 {
		return ""
	}
	return percent.PhaseName()
}

// PhaseNames lists the phases that the Canary's next rollout will have.
func PhaseNames(canary *v1alpha1.Canary) (names []string) {
	settings, _ := policy.ReadCanary(policy.Effective(canary))
	for _, phase := range rollout.Plan(settings.Policy, rollout.Size{}) {
		names = append(names, phase.Name)
	}
	return names
}

// approvedTemplate is empty where there is none, or it cannot be read.
func (a App) approvedTemplate() workload.Template {
	return cmp.Or(a.snapshot, a.Approval.Inline())
}

// ResultOf returns the judge's latest word on a phase. Once the phase has ended, it forecasts no verdict.
func ResultOf(phase v1alpha1.PhaseStatus) (result judge.Result, found bool) {
	if phase.Evidence == nil || json.Unmarshal(phase.Evidence.Result.Raw, &result) != nil {
		return judge.Result{}, false
	}
	if !phase.EndedAt.IsZero() {
		result = result.Stopped()
	}
	return result, result.Verdict != ""
}

// Cleared gives the grounds on which a phase went on, or may, without a pass. It is empty for any other phase.
func Cleared(phase v1alpha1.PhaseStatus) string {
	result, _ := ResultOf(phase)
	enough := phase.ProvenLater || phase.Outcome == string(rollout.Passed)
	if !enough || result.Verdict == judge.Pass || result.Advance.Verdict != judge.Pass {
		return ""
	}
	return result.Advance.Summary + "; a later phase makes the full check"
}

// Standing sums up the evidence for what its phase has to show.
func Standing(phase v1alpha1.PhaseStatus) string {
	result, _ := ResultOf(phase)
	if phase.ProvenLater {
		result.Summary = result.MayAdvance().Summary
	}
	return cmp.Or(Cleared(phase), result.Summary)
}

// CarriesOn reports whether a phase's evidence takes in that of earlier ones.
func CarriesOn(phase v1alpha1.PhaseStatus) bool {
	return !phase.EvidenceFrom.IsZero() && phase.EvidenceFrom.Before(&phase.ServingAt)
}

// JudgedPhases returns the indexes of the phases that have a verdict.
func JudgedPhases(r *v1alpha1.Rollout) (indexes []int) {
	for i, phase := range r.Status.Phases {
		if _, found := ResultOf(phase); found {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
