package hold

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// unknownPauser stands where the Deployment was paused before Haldane could see by whom.
const unknownPauser = "its owner"

// Adoptable reports whether a Canary may take the Deployment over.
func (d Deployment) Adoptable() bool {
	_, adopted := d.Approval()
	return !adopted && d.Label != Bypassed && d.Label != Group
}

// Running names the ReplicaSet whose template the pods have, or is empty where that is the Deployment's own. Only a paused
// Deployment can have a template that it has not begun to roll out. Of several, the newest with pods counts, or else the newest.
func (d Deployment) Running() (replicaSet string) {
	candidates := slices.DeleteFunc(slices.Clone(d.ReplicaSets), func(r ReplicaSet) bool { return r.Idle })
	if len(candidates) == 0 {
		candidates = d.ReplicaSets
	}
	hash := d.Template.Hash()
	if !d.Paused || len(candidates) == 0 || slices.ContainsFunc(candidates, func(r ReplicaSet) bool { return r.Hash == hash }) {
		return ""
	}
	return candidates[len(candidates)-1].Name
}

// Adopt approves what Kubernetes is running, or rolling toward, and touches no pod. running is the template
// that [Deployment.Running] points to. Where the Deployment's own is another, that is held.
func (d Deployment) Adopt(running workload.Template, restartAnnotations []string) Change {
	earlier, _ := d.Approval()
	approval := Approval{UID: d.UID, Shrunk: earlier.Shrunk}
	approval.Approve(running)
	approval.PodHash = d.podHash(approval)
	candidate := ""
	if running != d.Template {
		approval.History = []Entry{{Name: running.Name(), HashWithoutRestarts: running.HashWithoutRestarts(restartAnnotations)}}
		candidate = candidateOf(d.Template)
	}

	change := storing(approval, running.Name())
	change.Approves, change.Labels = running, map[string]string{Label: Managed}
	annotations := change.Annotations
	annotations[State], annotations[Candidate] = string(rollout.HealthProgressing), candidate
	annotations[Message], annotations[HotfixCovers], annotations[PausedBy] = "", "", ""
	// A pause that Haldane left behind is the hold, and not the owner's, unless it was copied to a Deployment with no pods.
	if d.Paused && (!d.pausedByHold() || len(d.ReplicaSets) == 0) {
		annotations[PausedBy] = unknownPauser
	}
	if note := d.Annotations[Hotfix]; note != "" {
		annotations[HotfixesSpent] = Spend(d.Annotations[HotfixesSpent], note)
	}
	change.Notice.Cause = rollout.Because(rollout.ReasonAdopted, "Haldane now manages Deployment %s, starting with revision %s", d.Name, running.Name())
	return change
}

func (d Deployment) pausedByHold() bool {
	return d.Paused && d.Annotations[State] != "" && d.Annotations[PausedBy] == ""
}

// Unmanage removes Haldane's label and annotations. The bypass label stays until a person removes it.
func (d Deployment) Unmanage() Change {
	_, adopted := d.Approval()
	change := Change{Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, key := range Annotations() {
		if d.Annotations[key] != "" {
			change.Annotations[key] = ""
		}
	}
	if d.Label == Managed {
		change.Labels[Label] = ""
	}
	switch {
	case !adopted && d.pausedByHold():
		// While the hold's own pause lasts, its state tells it from the owner's.
		delete(change.Annotations, State)
	case adopted && d.Paused && d.Annotations[PausedBy] == "":
		change.Paused = new(false)
	}
	change.Notice.Cause = rollout.Because(rollout.ReasonReleased, "Haldane no longer manages Deployment %s", d.Name)
	return change
}

// AwaitsAdoption reports whether an update would start a rolling update of a Deployment that Haldane has not adopted.
func AwaitsAdoption(stored, update *unstructured.Unstructured) bool {
	changed := workload.TemplateOf(stored.Object) != workload.TemplateOf(update.Object)
	return stored.GetLabels()[Label] == "" && update.GetLabels()[Label] == "" && !paused(update) && (changed || paused(stored))
}

// HoldForAdoption pauses an update to a Deployment that a Canary names, and marks the pause as the hold's.
// [Deployment.Adopt] then approves what runs.
func HoldForAdoption(update *unstructured.Unstructured) (warning string) {
	annotations := restore(update.GetAnnotations(), nil, PausedBy)
	annotations[State] = string(rollout.HealthProgressing)
	update.SetAnnotations(annotations)
	setPaused(update, true)
	return heldWarning(workload.TemplateOf(update.Object).Name(), update)
}
