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
		m.answer(Refused, "another rollout has begun since the command was given; look again, and repeat it if it still holds")
		return
	}
	if m.now.Sub(command.At) > commandLifetime {
		m.answer(Refused, "it could not be carried out in "+brief(commandLifetime)+"; the Canary's events may say why")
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
	return "the revision was rolled back; `haldane retry` starts it again"
}

func (m *machine) obeyAdvance() {
	phase, verdict := m.phase(), m.seen.Analysis.Verdict
	switch {
	case m.state.AwaitsConsent() && m.seen.Command.Phase == phase.Name:
		phase.ConsentBy = m.seen.Command.By
		m.answer(Applied, "the shared config is changed for all who use it")
	case !m.state.Stage.testing():
		m.answer(Refused, m.whyNoCanary())
	case m.seen.Command.Phase != phase.Name:
		m.answer(Refused, fmt.Sprintf("it was meant for %s, and the rollout is at %s", m.seen.Command.Phase, phase.Name))
	case m.state.PausedBy != "":
		m.answer(Refused, "the rollout is paused; `haldane resume` goes on")
	case m.awaitsApproval():
		m.state.ApprovedBy = m.seen.Command.By
		m.answer(Applied, "the rollout is approved")
	case m.needsVerdict() && (m.state.Stage != Verifying || verdict == "" || verdict == judge.NoData):
		m.answer(Refused, "there is no evidence yet; `haldane promote` skips the analysis on purpose")
	default:
		phase.AdvancedBy = m.seen.Command.By
		m.answer(Applied, "the gate of "+phase.Name+" is open")
	}
}

// obeySteering handles the commands that act on any phase before stable.
func (m *machine) obeySteering() {
	switch verb := m.seen.Command.Verb; {
	case !m.state.Stage.testing():
		m.answer(Refused, m.whyNoCanary())
	case verb == VerbPause:
		m.state.PausedBy = m.seen.Command.By
		m.answer(Applied, "the rollout stays at "+m.phase().Name+", and a failing canary is still rolled back")
	case verb == VerbResume:
		m.state.PausedBy = ""
		m.answer(Applied, "the rollout goes on")
	case m.seen.Analysis.Verdict == judge.Fail:
		m.answer(Refused, "the canary has just failed: "+m.seen.Analysis.Summary)
	case m.closed():
		m.answer(Refused, m.seen.Closure.String()+". `haldane override` goes on regardless")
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
	m.answer(Applied, "the canary is being withdrawn")
	demotion{Aborted, Cause{ReasonAborted, "aborted by " + m.credit()}}.apply(m)
}

func (m *machine) obeyRetry() {
	if m.state.Stage.rejected() && m.state.Release != "" {
		m.answer(Refused, "a release cannot be retried, because its copies of the config were deleted with its canary; create the release again")
		return
	}
	if !m.state.Stage.rejected() || !m.seen.held() {
		m.answer(Refused, "no rolled back revision is held")
		return
	}
	m.state.Forgiven = true
	m.answer(Applied, "revision "+m.seen.Template.Name+" starts again")
}

// obeyUndo takes back the held revision, or else the approved one. Its receipt follows the rewrite.
func (m *machine) obeyUndo() {
	command := m.seen.Command
	switch target, refusal := m.undoTarget(command.Revision); {
	case refusal != "":
		m.answer(Refused, refusal)
	case command.Repeated && command.Revision == "" && !m.seen.held():
		m.answer(Refused, fmt.Sprintf("an undo has only just gone back to revision %s; to go further, run `haldane undo --to %s`",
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
		return "", "a release is under way; to end it, run `haldane abort`"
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
		return "", "Haldane knows of no earlier stable revision; apply the version that you want"
	}
	switch target = cmp.Or(wanted, earlier[0]); {
	case !slices.Contains(earlier, target):
		return "", "it can go back only to revision " + strings.Join(earlier, " or ")
	case target != main.Approved.Name && !slices.Contains(main.Retained, target):
		return "", "the ReplicaSet of revision " + target + " is gone; apply that version again"
	case target != main.Approved.Name && slices.Contains(main.OtherConfig, target):
		return "", "revision " + target + " was released with other config, which is not kept; " +
			"release its manifests again, and they go straight to stable"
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
		m.answer(Refused, "main's pods are about to be replaced anyway")
	case m.state.Traffic.Split.Pinned && m.seen.Size.Replicas == 1:
		m.answer(Refused, "main's only pod has a route to itself while the canary runs; `haldane abort` first, or scale to two")
	default:
		m.beginRestart(m.seen.Command.At)
		m.answer(Applied, "main's pods are replaced one at a time, on the approved revision")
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
		message += ", which is still held: a ConfigMap that is immutable or that another workload uses was left as it is; apply its earlier content"
	}
	m.answer(Applied, message)
}
