package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// maxReceipts bounds the commands that one attempt remembers.
	maxReceipts = 20
	// commandLifetime keeps a command that could not be carried out from taking effect much later.
	commandLifetime = 5 * time.Minute

	releaseIsPromoted = "the release is already being promoted; to go back, release the last good manifests"
)

func (f *facts) hasCommand() bool {
	return f.seen.Command.ID != "" && f.state.Number > 0 && f.seen.Management == Managed
}

// obey answers the pending command, or asks for the rewrite that carries it out.
func (m *machine) obey() {
	command := m.seen.Command
	if command.Attempt != m.state.Number {
		m.answer(Refused, "another rollout started after this command was sent; check the status, and repeat the command if you still need it")
		return
	}
	if m.now.Sub(command.At) > commandLifetime {
		m.answer(Refused, "the command could not be applied within "+brief(commandLifetime)+"; check the Canary's events for the cause")
		return
	}
	switch command.Verb {
	case VerbAdvance:
		m.obeyAdvance()
	case VerbPromote, VerbPause, VerbResume:
		m.obeySteering()
	case VerbOverride:
		m.obeyOverride()
	case VerbRetryJob, VerbIgnoreJob, VerbTerminateJob:
		m.obeyJobCommand()
	case VerbAbort:
		m.obeyAbort()
	case VerbRetry:
		m.obeyRetry()
	case VerbUndo:
		m.obeyUndo()
	case VerbRestart:
		m.obeyRestart()
	default:
		m.answer(Refused, fmt.Sprintf("%q is not a command", command.Verb))
	}
}

func (m *machine) answer(answer Answer, message string) {
	command := m.seen.Command
	receipts := m.state.Commands[max(0, len(m.state.Commands)-maxReceipts+1):]
	m.state.Commands = slices.Concat(receipts, []Receipt{{
		ID: command.ID, Verb: command.Verb, By: command.By, Why: command.Why, At: m.now, Answer: answer, Message: message,
	}})
	m.tell(Because(Reason("Command"+answer), "%s by %s: %s", command.Verb, command.By, message))
}

// credit names who gave the command, and why.
func (f *facts) credit() string {
	if f.seen.Command.Why == "" {
		return f.seen.Command.By
	}
	return f.seen.Command.By + ": " + f.seen.Command.Why
}

// whyNoCanary is the answer to a command that needs a canary when none runs. It says what can be done instead.
func (f *facts) whyNoCanary() string {
	switch {
	case f.state.Stage.promoting() && f.seen.hasRelease():
		return releaseIsPromoted
	case f.state.Stage.promoting():
		return "the revision is already being promoted; to go back, " + f.wayBack()
	case f.state.Stage.rejected() && f.seen.held():
		return f.whyRolledBack()
	}
	return "no rollout is running"
}

func (f *facts) whyRolledBack() string {
	if f.state.Release != "" {
		return "the release was rolled back; to try it again, create the release again"
	}
	return "the revision was rolled back; to try it again, run `haldane retry`"
}

func (m *machine) obeyAdvance() {
	phase, verdict := m.phase(), m.seen.Analysis.Verdict
	switch {
	case m.state.AwaitsConsent() && m.seen.Command.Phase == phase.Name:
		phase.ConsentBy = m.seen.Command.By
		m.answer(Applied, "the shared config is now changed for every workload that uses it")
	case !m.state.Stage.testing():
		m.answer(Refused, m.whyNoCanary())
	case m.seen.Command.Phase != phase.Name:
		m.answer(Refused, fmt.Sprintf("the command was for phase %s, but the rollout is now in phase %s", m.seen.Command.Phase, phase.Name))
	case m.state.PausedBy != "":
		m.answer(Refused, "the rollout is paused; to continue, run `haldane resume`")
	case m.awaitsApproval():
		m.state.ApprovedBy = m.seen.Command.By
		m.answer(Applied, "the rollout is approved")
	case m.needsVerdict() && (m.state.Stage != Verifying || verdict == "" || verdict == judge.NoData):
		m.answer(Refused, "the analysis has no data yet; to promote without it, run `haldane promote`")
	default:
		phase.AdvancedBy = m.seen.Command.By
		m.answer(Applied, "the gate of phase "+phase.Name+" is open")
	}
}

// obeySteering handles the commands that act on any phase before stable.
func (m *machine) obeySteering() {
	switch verb := m.seen.Command.Verb; {
	case !m.state.Stage.testing():
		m.answer(Refused, m.whyNoCanary())
	case verb == VerbPause:
		m.state.PausedBy = m.seen.Command.By
		m.answer(Applied, "the rollout is paused in phase "+m.phase().Name+"; if the canary fails, it is still rolled back")
	case verb == VerbResume:
		m.state.PausedBy = ""
		m.answer(Applied, "the rollout continues")
	case m.seen.Analysis.Verdict == judge.Fail:
		m.answer(Refused, "the canary has just failed: "+m.seen.Analysis.Summary)
	case m.closed():
		m.answer(Refused, m.seen.Closure.String()+". To continue anyway, run `haldane override`")
	default:
		m.answer(Applied, "the remaining phases are skipped")
		promotion{Cause{ReasonPromotedByHand, "promoted by " + m.credit()}}.apply(m)
	}
}

func (m *machine) obeyAbort() {
	notYetApproved := m.state.Stage.promoting() && m.seen.held()
	if !m.state.Stage.testing() && !notYetApproved {
		m.answer(Refused, m.whyNoCanary())
		return
	}
	m.answer(Applied, "removing the canary")
	demotion{Aborted, Cause{ReasonAborted, "aborted by " + m.credit()}}.apply(m)
}

func (m *machine) obeyRetry() {
	if m.state.Stage.rejected() && m.state.Release != "" {
		m.answer(Refused, "a release cannot be retried, because its copies of the config were deleted with its canary; create the release again")
		return
	}
	if !m.state.Stage.rejected() || !m.seen.held() {
		m.answer(Refused, "there is no rolled back revision to retry")
		return
	}
	m.state.Forgiven = true
	m.answer(Applied, "revision "+m.seen.Template.Name+" is starting again")
}

// obeyUndo takes back the held revision, or else the approved one. Its receipt follows the rewrite.
func (m *machine) obeyUndo() {
	command := m.seen.Command
	switch target, refusal := m.undoTarget(command.Revision); {
	case refusal != "":
		m.answer(Refused, refusal)
	case command.Repeated && command.Revision == "" && !m.seen.held():
		m.answer(Refused, fmt.Sprintf("another undo has just restored revision %s; to go further back, run `haldane undo --to %s`",
			m.seen.Template.Name, target))
	default:
		m.act(Rewrite{Command: command.ID, Revision: target})
	}
}

// UndoTarget returns the revision that an undo would restore, and is empty if an undo would be refused.
func UndoTarget(state State, seen Observed) string {
	target, _ := (&facts{state: state, seen: seen}).undoTarget("")
	return target
}

// undoTarget returns either the revision to go back to, which is the wanted one if that is set, or why there is none.
func (f *facts) undoTarget(wanted string) (target, refusal string) {
	main := f.seen.Main
	if f.seen.hasRelease() && f.state.Stage.promoting() && !f.seen.held() {
		return "", releaseIsPromoted
	}
	if f.seen.hasRelease() {
		return "", "a release is in progress; to stop it, run `haldane abort`"
	}
	var earlier []string
	if f.seen.held() {
		earlier = append(earlier, main.Approved.Name)
	}
	for _, revision := range main.History {
		if revision.Name != main.Approved.Name {
			earlier = append(earlier, revision.Name)
		}
	}
	if len(earlier) == 0 {
		return "", "Haldane has no record of an earlier stable revision; apply the version that you want"
	}
	switch target = cmp.Or(wanted, earlier[0]); {
	case !slices.Contains(earlier, target):
		return "", "undo can only restore revision " + strings.Join(earlier, " or ")
	case target != main.Approved.Name && !slices.Contains(main.Retained, target):
		return "", "the ReplicaSet of revision " + target + " no longer exists; apply that version again"
	case target != main.Approved.Name && slices.Contains(main.OtherConfig, target):
		return "", "revision " + target + " was released with different config, which Haldane did not keep; " +
			"release its manifests again, which needs no canary"
	}
	return target, ""
}

// wayBack says how to return to the last good version. It names undo only if that would be accepted.
func (f *facts) wayBack() string {
	switch target, _ := f.undoTarget(""); {
	case target != "":
		return "run `haldane undo`"
	case f.seen.hasRelease():
		return "release the last good manifests"
	}
	return "apply the last good version"
}

func (m *machine) obeyRestart() {
	switch {
	case !m.seen.held() && !m.seen.hasRelease():
		m.act(Rewrite{Command: m.seen.Command.ID, RestartAt: m.seen.Command.At})
	case m.state.Stage.promoting():
		m.answer(Refused, "no restart is needed, because main's pods are about to be replaced")
	case m.state.Traffic.Split.Pinned && m.seen.Size.Replicas == 1:
		m.answer(Refused, "main has only one pod, and the route depends on it while the canary runs; run `haldane abort` first, or scale to two replicas")
	default:
		m.beginRestart(m.seen.Command.At)
		m.answer(Applied, "replacing main's pods one at a time, with the approved revision")
	}
}

// checkRewritten answers a command once its change to the template is seen.
func (f *facts) checkRewritten() ruling {
	if f.state.Number == 0 || f.seen.Command.ID == "" || f.seen.Command.ID != f.seen.Main.LastRewrite {
		return nil
	}
	return rewritten{}
}

type rewritten struct{}

func (rewritten) apply(m *machine) {
	name := m.seen.Template.Name
	message := "the Deployment's template is now revision " + name
	wasStable := slices.ContainsFunc(m.seen.Main.History, func(r Revision) bool { return r.Name == name })
	if m.seen.Command.Verb == VerbUndo && m.seen.held() && !wasStable && TemplateName(name) != name {
		message += ", which is still held, because a ConfigMap that is immutable or used by another workload was not restored; apply the earlier content of that ConfigMap"
	}
	m.answer(Applied, message)
}
