package status

import (
	"cmp"
	"strings"

	"github.com/haldane-dev/haldane/rollout"
)

// Effect says what a command would do now, alike at the command line and in the console. It needs a Canary and a Rollout.
func (a App) Effect(verb rollout.Verb) string {
	r, status := a.Rollout, a.Canary.Status
	switch verb {
	case rollout.VerbAdvance:
		effect := cmp.Or(a.Wait().Regardless, a.nextStep())
		if status.ScheduleClosed != "" {
			effect += ", once the schedule allows it"
		}
		return effect
	case rollout.VerbPromote:
		return "skip the remaining phases, and roll out " + a.Version(r.Spec.Revision) + " to every pod"
	case rollout.VerbAbort:
		return "remove the canary, and send all traffic to " + a.Version(status.Approved)
	case rollout.VerbRetry:
		return "try " + a.Version(r.Spec.Revision) + " again, from the first phase"
	case rollout.VerbUndo:
		if status.UndoTo == status.Approved && r.Spec.Revision == status.Revision && len(r.Spec.ConfigMaps) > 0 {
			return "go back to " + a.Version(status.UndoTo) + ", and restore ConfigMap " + strings.Join(r.Spec.ConfigMaps, " and ConfigMap ") + " unless it is shared or immutable"
		}
		if status.UndoTo == status.Approved {
			return "set the Deployment back to " + a.Version(status.UndoTo) + ", which its pods still run"
		}
		return "restore " + a.Version(status.UndoTo) + " on every pod, with no canary"
	case rollout.VerbPause:
		return "keep the rollout at this phase; a failing canary is still rolled back"
	case rollout.VerbResume:
		return "let the rollout continue"
	case rollout.VerbOverride:
		return "let this rollout ignore windows and freezes"
	case rollout.VerbRetryJob:
		return "run the job " + a.LastJob() + " again"
	case rollout.VerbIgnoreJob:
		return "continue without the job " + a.LastJob()
	case rollout.VerbTerminateJob:
		return "stop the job " + a.LastJob() + ", which then counts as failed"
	default:
		return ""
	}
}

// nextStep says where the gate of the present phase leads.
func (a App) nextStep() string {
	if rollout.Stage(a.Rollout.Status.Stage) == rollout.Clearing {
		return "start the rollout"
	}
	phases := a.Rollout.Status.Phases
	for i := 1; i < len(phases); i++ {
		if phases[i-1].Name == a.Rollout.Status.Phase && phases[i].Name != rollout.StablePhase {
			return "continue to " + phases[i].Name + ", with " + Percentage(phases[i].Percent) + " of the traffic"
		}
	}
	return "roll out " + a.Version(a.Rollout.Spec.Revision) + " to every pod"
}

// LastJob names the job that ran last in the present phase, which is the one that a command on jobs acts on.
func (a App) LastJob() string {
	for _, phase := range a.Rollout.Status.Phases {
		if phase.Name == a.Rollout.Status.Phase && len(phase.Jobs) > 0 {
			return phase.Jobs[len(phase.Jobs)-1].Job
		}
	}
	return ""
}

// Version names a revision by its images too, where they are known.
func (a App) Version(revision string) string {
	images := a.templateOf(revision).Images()
	for _, r := range a.History {
		if len(images) == 0 && r.Spec.Revision == revision {
			images = r.Spec.Images
		}
	}
	var short []string
	for _, image := range images {
		short = append(short, ShortImage(image))
	}
	return "revision " + WithImages(revision, short)
}
