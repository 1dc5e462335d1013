package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Story is what an attempt changed and why it failed, as one viewer may see it.
type Story struct {
	Changes []Change `json:"changes,omitempty"`
	// MoreChanges counts those that are not listed.
	MoreChanges int `json:"moreChanges,omitempty"`
	// Compared says that the list is known, even if it is empty.
	Compared     bool                   `json:"-"`
	Contributors []v1alpha1.Contributor `json:"contributors,omitempty"`
	// Logs has the one that explains the most first.
	Logs []SavedLog `json:"logs,omitempty"`
	// LogsWithheld says why the viewer gets none.
	LogsWithheld string   `json:"logsWithheld,omitempty"`
	KeptPod      *KeptPod `json:"keptPod,omitempty"`
}

// SavedLog is that of the canary, or of one run of a job.
type SavedLog struct {
	// Job and Run are empty for the canary.
	Job string `json:"job,omitempty"`
	Run string `json:"run,omitempty"`
	evidence.PodLogSpec
}

// Subject says whose log it is.
func (l SavedLog) Subject() string {
	if l.Job == "" {
		return "the canary"
	}
	return "job " + l.Job
}

// ContainerState says how a container stood, such as "Error, exit code 1, 2 restarts".
func ContainerState(c evidence.Container) string {
	parts := []string{c.State}
	if c.ExitCode != nil {
		parts = append(parts, fmt.Sprintf("exit code %d", *c.ExitCode))
	}
	if c.Restarts > 0 {
		parts = append(parts, Count(c.Restarts, "restart"))
	}
	return strings.Join(parts, ", ")
}

// KeptPod is a failed canary's pod that is kept for debugging.
type KeptPod struct {
	Namespace string    `json:"-"`
	Name      string    `json:"name"`
	Until     time.Time `json:"until"`
	// Copy says that it was started in place of a pod that had clients, and so has served nothing.
	Copy bool `json:"copy,omitempty"`
	// Container is the one to look at, Port is its first if it has any, and Restarted says that it has an earlier log.
	Container string `json:"-"`
	Port      int32  `json:"-"`
	Restarted bool   `json:"-"`
}

// Nature says in a sentence what the pod is.
func (p KeptPod) Nature() string {
	if p.Copy {
		return "It is a new pod of the failed version, because the canary's own pods had open connections. No Service sends it traffic."
	}
	return "It is the pod that failed. No Service sends it traffic."
}

// Commands are those to look at the pod, and to delete it early.
func (p KeptPod) Commands() []string {
	kubectl := "kubectl -n " + p.Namespace
	logs := fmt.Sprintf("%s logs %s -c %s", kubectl, p.Name, p.Container)
	if p.Restarted {
		logs += " --previous"
	}
	commands := []string{logs, kubectl + " describe pod " + p.Name, kubectl + " debug -it " + p.Name + " --image=busybox"}
	if p.Port != 0 && !p.Restarted {
		commands = append(commands, fmt.Sprintf("%s port-forward pod/%s :%d", kubectl, p.Name, p.Port))
	}
	return append(commands, kubectl+" delete pod "+p.Name)
}

// Failure is the canary or a job's run, where it has failed and so may have a PodLog.
type Failure struct {
	// Job and Run are empty for the canary.
	Job, Run string
	// PodLog is the object's name.
	PodLog string
	At     time.Time
}

// FailuresOf lists an attempt's failures: the runs of jobs from the last to the first, and then the canary, unless that came after them.
func FailuresOf(r *v1alpha1.Rollout) (failures []Failure) {
	for _, phase := range slices.Backward(r.Status.Phases) {
		for _, run := range slices.Backward(phase.Jobs) {
			if outcome := rollout.RunOutcome(run.Outcome); outcome != rollout.JobRunning && outcome != rollout.JobSucceeded && run.Begun {
				failures = append(failures, Failure{run.Job, run.ID, record.PodLogName(r, run.ID, run.Job), run.EndedAt.Time})
			}
		}
	}
	if ending := rollout.Ending(r.Status.Ending); ending != rollout.Rejected && ending != rollout.Aborted {
		return failures
	}
	canary := Failure{PodLog: record.PodLogName(r, "", "")}
	if len(failures) > 0 && r.Status.Result != nil && r.Status.Result.Reason == string(rollout.ReasonJobFailed) {
		return slices.Insert(failures, 1, canary)
	}
	return slices.Insert(failures, 0, canary)
}

// Findings are all that is kept about an attempt, before anyone's rights are applied. Show only what [Findings.For] returns.
type Findings struct {
	rollout *v1alpha1.Rollout
	// changes has the values, where they could be read.
	changes  []Change
	compared bool
	logs     []SavedLog
	// unread is why some log could not be read.
	unread error
	kept   *KeptPod
}

// Nobody is the viewer with no rights, such as whoever a file is passed on to.
func Nobody(Right) bool { return false }

// For leaves out what the viewer could not read in Kubernetes.
func (f Findings) For(may func(Right) bool) Story {
	r := f.rollout
	s := Story{Changes: slices.Clone(f.changes), Compared: f.compared, Contributors: Contributors(r)}
	s.MoreChanges = max(0, len(r.Spec.Changes)+int(r.Spec.MoreChanges)-len(s.Changes))
	answers := map[string]bool{}
	for i, c := range s.Changes {
		if !c.Hidden || c.Before+c.After == "" {
			continue
		}
		if _, asked := answers[c.Object]; !asked {
			answers[c.Object] = may(rightToValues(r, c))
		}
		if s.Changes[i].Hidden = !answers[c.Object]; s.Changes[i].Hidden {
			s.Changes[i].Before, s.Changes[i].After = "", ""
		}
	}
	switch {
	case len(f.logs) == 0 && f.unread == nil:
	case !may(LogsRight(r.Namespace)):
		s.LogsWithheld = "Saved logs and events are shown only to those who may read pods' logs (get pods/log) in namespace " + r.Namespace + "."
	case len(f.logs) == 0:
		s.LogsWithheld = "The saved logs could not be read: " + f.unread.Error() + ". The role haldane-view has the right to read them."
	default:
		s.Logs = f.logs
	}
	if f.kept != nil && may(Right{Verb: "list", Resource: "pods", Namespace: r.Namespace}) {
		s.KeptPod = f.kept
	}
	return s
}

// LogsRight is the right to see saved logs.
func LogsRight(namespace string) Right {
	return Right{Verb: "get", Resource: "pods", Subresource: "log", Namespace: namespace}
}

func rightToValues(r *v1alpha1.Rollout, c Change) Right {
	if name, isConfigMap := strings.CutPrefix(c.Object, podconfig.ConfigMap+" "); isConfigMap {
		return Right{Verb: "get", Resource: "configmaps", Namespace: r.Namespace, Name: name}
	}
	return Right{Verb: "get", Group: "apps", Resource: "deployments", Namespace: r.Namespace, Name: r.Spec.Deployment}
}

// IsZero reports whether there is nothing to tell.
func (s Story) IsZero() bool { return len(s.Changes) == 0 && !s.HasCause() }

// HasCause reports whether there is something to say of a failure.
func (s Story) HasCause() bool {
	return len(s.Contributors) > 0 || len(s.Logs) > 0 || s.LogsWithheld != "" || s.KeptPod != nil
}

// Redacted reports whether some value is left out.
func (s Story) Redacted() bool {
	return slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Hidden })
}

// WhyHidden says who can see the values that are left out.
func (Story) WhyHidden() string {
	return "Values are shown only to those who may read the Deployment or the ConfigMap, and never in a saved file. A Secret's values are never shown."
}
