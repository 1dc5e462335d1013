package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// Wait returns the row of what the latest attempt waits for.
func (a App) Wait() Wait {
	if a.Rollout == nil || a.Rollout.Status.Wait == nil {
		return Wait{}
	}
	return WaitFor(rollout.Reason(a.Rollout.Status.Wait.Reason))
}

// Offers lists the commands that make sense now and that the daemon would accept, those that end the wait first.
func (a App) Offers(now time.Time) (offers []rollout.Verb) {
	if a.Canary == nil || a.Rollout == nil {
		return nil
	}
	for _, verb := range a.sensibleVerbs() {
		// Until the revision is approved, an abort is the way back that leaves the Deployment as it was applied.
		needless := slices.Contains(offers, verb) || (verb == rollout.VerbUndo && slices.Contains(offers, rollout.VerbAbort))
		if !needless && a.Accepts(verb, now) {
			offers = append(offers, verb)
		}
	}
	return offers
}

func (a App) sensibleVerbs() []rollout.Verb {
	type verbs = []rollout.Verb
	state, stage, wait := a.Canary.Status.State, rollout.Stage(a.Rollout.Status.Stage), a.Wait()
	switch {
	case state == v1alpha1.StateRolledBack:
		return verbs{rollout.VerbRetry, rollout.VerbUndo}
	case state == v1alpha1.StateStable && stage == rollout.Promoted:
		return verbs{rollout.VerbUndo}
	case !stage.Active() || stage == rollout.Demoting || stage == rollout.DemotionStalled:
		return nil
	}
	onJobs := verbs{rollout.VerbRetryJob, rollout.VerbTerminateJob, rollout.VerbIgnoreJob}
	if a.Rollout.Status.PausedBy != "" {
		return slices.Concat(verbs{rollout.VerbResume}, wait.Verbs, onJobs, verbs{rollout.VerbAbort})
	}
	always := verbs{rollout.VerbPause, rollout.VerbPromote, rollout.VerbAbort, rollout.VerbUndo}
	return slices.Concat(wait.Verbs, wait.Shortcuts, onJobs, always)
}

// Advice is something that a person can do, and what comes of it.
type Advice struct{ Do, Effect string }

// Advice lists the likely next steps. Each command line ends with the flags, which say where the app is.
func (a App) Advice(now time.Time, flags string) []Advice {
	c := adviser{app: a, overview: a.Overview(), offers: a.Offers(now), flags: flags}
	switch state := c.overview.State; {
	case state == StatePending:
		c.add("look again in a moment", "if this stays, check that the daemon is running")
	case state == StateOrphaned:
		c.add("apply its Canary again", "the held revision then starts as a canary")
		c.add("apply another version", "it goes out with no canary")
		c.add("label it "+hold.Label+"="+hold.Bypassed+", and resume it", "the held revision goes out with no canary")
	case state == v1alpha1.StateBlocked:
		c.mend()
	case a.Piped():
		c.piped()
	case state == v1alpha1.StateProgressing:
		c.progressing()
	case state == v1alpha1.StateRolledBack:
		c.rolledBack()
	case state == v1alpha1.StateStalled:
		c.add(c.line("kubectl describe deployment", c.overview.Deployment), "see why main's pods are not ready")
		c.steer(rollout.VerbUndo, "go back to the last good revision")
	}
	return c.advice
}

// adviser is a list of advice in the making.
type adviser struct {
	app      App
	overview Overview
	offers   []rollout.Verb
	flags    string
	advice   []Advice
}

func (c *adviser) line(words ...string) string {
	return strings.TrimSpace(strings.Join(append(words, c.flags), " "))
}

func (c *adviser) add(do, effect string) { c.advice = append(c.advice, Advice{do, effect}) }

func (c *adviser) run(command, effect string, flags ...string) {
	c.add(c.line(append([]string{"haldane", command, c.overview.Name}, flags...)...), effect)
}

// steer advises a command only if it is on offer.
func (c *adviser) steer(verb rollout.Verb, effect string) {
	if slices.Contains(c.offers, verb) {
		c.run(CommandWords(verb), effect)
	}
}

// CommandWords returns what follows `haldane` in the command line that sends the verb.
func CommandWords(verb rollout.Verb) string {
	if name, forJob := strings.CutSuffix(string(verb), "-job"); forJob {
		return "job " + name
	}
	return string(verb)
}

func (c *adviser) mend() { c.add("mend what the message names", "Haldane then goes on by itself") }

func (c *adviser) progressing() {
	wait := c.app.Wait()
	switch {
	case wait.EndedBy == Owner:
		c.mend()
	case c.overview.Reason == rollout.ReasonJobFailed:
		c.run("job logs", "see what the job printed")
	case c.overview.Reason == rollout.ReasonTooLittleTraffic:
		c.mend()
	case c.overview.Reason == rollout.ReasonInconclusive:
		c.run("explain", "see what evidence is missing")
	}
	effects := map[rollout.Verb]string{
		rollout.VerbAdvance:   cmp.Or(wait.Regardless, "go on to the next phase"),
		rollout.VerbOverride:  "go on regardless of the schedule",
		rollout.VerbPromote:   "skip the remaining phases",
		rollout.VerbRetryJob:  "run it again",
		rollout.VerbIgnoreJob: "go on without it",
	}
	// A rollout can be paused while it waits for something else.
	c.steer(rollout.VerbResume, "go on")
	for _, verb := range wait.Verbs {
		if verb != rollout.VerbResume {
			c.steer(verb, effects[verb])
		}
	}
	c.steer(rollout.VerbAbort, "roll the canary back now")
	c.steer(rollout.VerbUndo, "go back to the revision before")
	c.run("status --watch", "follow it to the end")
}

func (c *adviser) rolledBack() {
	r := c.app.Rollout
	if r != nil && len(JudgedPhases(r)) > 0 {
		c.run("explain", "see the evidence in full")
	}
	c.add("apply a fix", "it starts as a new canary")
	c.steer(rollout.VerbUndo, "put the approved template back")
	c.steer(rollout.VerbRetry, "try this revision again")
	if r != nil && r.Spec.Release != "" {
		c.add("run haldane release create again", "try this release again")
	}
}

func (c *adviser) piped() {
	switch state := c.overview.State; {
	case state == v1alpha1.StateProgressing:
		c.run("wait", "wait until the groups get what they ask for")
	case state == v1alpha1.StateStalled:
	case c.overview.Phase != "":
		c.run("split", "change the groups' share", "--percent PERCENT")
	default:
		c.run("split", "try a new version", "--image IMAGE --percent 5")
		return
	}
	c.run("split", "take the groups' traffic away, then delete them", "--delete")
}
