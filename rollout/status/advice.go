package status

import (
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
	if a.Canary == nil || a.Rollout == nil || a.daemonIsDown() {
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
	if a.Canary.Status.ScheduleClosed != "" {
		always[1] = rollout.VerbOverride // a promotion would be refused without it
	}
	return slices.Concat(wait.Verbs, wait.Shortcuts, onJobs, always)
}

// Advice is something that a person can do, and what comes of it.
type Advice struct {
	Do, Effect string
	// Verb is set for a command that steers, which needs the RBAC verb of that name.
	Verb rollout.Verb
}

// Advice lists the likely next steps. Each command in it names its app and namespace.
func (a App) Advice(now time.Time) []Advice {
	c := adviser{app: a, overview: a.Overview(), offers: a.Offers(now)}
	if c.overview.Stale != nil {
		c.add(a.Daemons.Inspect(), "see whether the daemon's pods are running")
		c.run("check", "test the installation")
	}
	switch state := c.overview.State; {
	case state == StateOrphaned:
		c.orphaned()
	case a.Canary == nil || a.daemonIsDown():
	case state == StatePending:
		c.run("status --watch", "wait for the daemon to report")
		c.run("check", "test the installation, if this state stays")
	case state == v1alpha1.StateObserving:
		c.observed()
	case state == v1alpha1.StateBlocked:
		c.fix()
	case a.Piped():
		c.piped()
	case state == v1alpha1.StateProgressing:
		c.progressing()
	case state == v1alpha1.StateRolledBack || c.overview.LastRolledBack():
		c.rolledBack()
	case state == v1alpha1.StateStalled || (c.overview.Warning != nil && c.overview.Warning.Reason == string(rollout.ReasonMainNotReady)):
		c.add(c.line("kubectl describe deployment", c.overview.Deployment), "see why the Deployment's pods are not ready")
		c.steer(rollout.VerbUndo)
	case state == v1alpha1.StateStable:
		c.steer(rollout.VerbUndo)
	}
	return c.advice
}

// adviser is a list of advice in the making.
type adviser struct {
	app      App
	overview Overview
	offers   []rollout.Verb
	advice   []Advice
}

func (c *adviser) line(words ...string) string {
	return strings.Join(append(words, "-n", c.overview.Namespace), " ")
}

func (c *adviser) add(do, effect string) { c.advice = append(c.advice, Advice{Do: do, Effect: effect}) }

func (c *adviser) run(command, effect string, flags ...string) {
	c.add(c.line(append([]string{"haldane", command, c.overview.Name}, flags...)...), effect)
}

// steer advises those of the commands that are on offer.
func (c *adviser) steer(verbs ...rollout.Verb) {
	for _, verb := range verbs {
		if i := slices.Index(c.offers, verb); i >= 0 {
			c.offers = slices.Delete(c.offers, i, i+1)
			c.run(CommandWords(verb), c.app.Effect(verb))
			c.advice[len(c.advice)-1].Verb = verb
		}
	}
}

// CommandWords returns what follows the program's name in the command line that sends the verb.
func CommandWords(verb rollout.Verb) string {
	if name, forJob := strings.CutSuffix(string(verb), "-job"); forJob {
		return "job " + name
	}
	return string(verb)
}

func (c *adviser) fix() { c.add("fix the problem described above", "Haldane then continues by itself") }

func (c *adviser) orphaned() {
	name := c.overview.Deployment
	c.add("apply its Canary again", "the held revision then starts as a canary")
	c.add("apply another version", "it rolls out with no canary")
	c.add(c.line("kubectl label deployment", name, hold.Label+"="+hold.Bypassed, "--overwrite"), "end the hold, and then:")
	c.add(c.line("kubectl rollout resume", "deployment/"+name), "roll out the held revision with no canary")
}

func (c *adviser) progressing() {
	wait := c.app.Wait()
	switch {
	case wait.EndedBy == Owner || c.overview.Reason == rollout.ReasonTooLittleTraffic:
		c.fix()
	case c.overview.Reason == rollout.ReasonJobFailed:
		c.run("job logs", "see what the job printed")
	case c.overview.Reason == rollout.ReasonInconclusive:
		c.run("explain", "see what evidence is missing")
	}
	// A rollout can be paused while it waits for something else.
	c.steer(rollout.VerbResume)
	c.steer(wait.Verbs...)
	c.steer(rollout.VerbAbort, rollout.VerbUndo)
	c.run("status --watch", "follow the rollout to its end")
}

func (c *adviser) rolledBack() {
	r := c.app.Rollout
	if r != nil && len(JudgedPhases(r)) > 0 {
		c.run("explain", "see the evidence in full")
	}
	c.add("apply a fixed version", "it starts as a new canary")
	c.steer(rollout.VerbUndo, rollout.VerbRetry)
	if r != nil && r.Spec.Release != "" {
		c.add("create the same release again", "it starts again from the first phase")
	}
}

func (c *adviser) piped() {
	switch state := c.overview.State; {
	case state == v1alpha1.StateProgressing:
		c.run("wait", "wait until the canary has the traffic that was asked for")
	case state == v1alpha1.StateStalled:
	case c.overview.Phase != "":
		c.run("split", "change the canary's share of the traffic", "--percent PERCENT")
	default:
		c.run("split", "try a new version", "--image IMAGE --percent 5")
		return
	}
	c.run("split", "send all traffic back to the Deployment, and delete the canary", "--delete")
}
