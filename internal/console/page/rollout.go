package page

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Rollout is the page of one attempt, or of an app that has had none.
type Rollout struct {
	Namespace, Name string
	Mark
	Message, Consequence string
	// Remedy is what a person must do where no button does it.
	Remedy string
	// Aside is the app's own state, where the attempt does not tell it.
	Aside *aside
	// Links are the retry or undo that began the attempt, and that followed it.
	Links []kin
	// Attempt is nil where there has been none.
	Attempt   *v1alpha1.Rollout
	Deadlines []status.Deadline
	Took      string

	Phases   []phaseNode
	Traffic  *traffic
	Evidence []Evidence
	Story    Story
	Jobs     []jobRow
	Timeline []moment

	// The rest is only in the console.
	URL, Download string
	Actions       []Action
	// SignIn is where to go in order to act, if the viewer has yet to.
	SignIn  string
	Groups  []podGroup
	Unread  string
	History []historyRow
	// InForce and Settings are the Canary's now, and not the attempt's.
	InForce  []fleet.Fact
	Settings []fleet.Setting
	Outage   *outage
	// Unverified says why it is not known whether the daemon is running, and Closed why the schedule allows no promotion.
	Unverified, Closed string
	// frozen says that the attempt is running, and that no daemon works on it.
	frozen bool
}

// kin is a retry or an undo, with the way to the attempt at its other end.
type kin struct {
	Message string
	Link    Link
}

type aside struct {
	Mark
	Message string
	Link    Link
}

func (p Rollout) head() (string, string) { return "rollout", p.Name + " · " + p.Label }

// AnyBarred reports whether the viewer lacks the right to some action.
func (p Rollout) AnyBarred() bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Barred != "" })
}

// RolloutOf shows an attempt by itself, with no log and no value that may be secret. [Rollout.Tell] adds those.
func RolloutOf(r *v1alpha1.Rollout, app status.App) Rollout {
	p := Rollout{
		Namespace: r.Namespace, Name: r.Spec.Deployment, Attempt: r, Took: took(r.Status.StartedAt.Time, r.Status.EndedAt.Time),
		Phases: phaseNodes(r), Traffic: trafficOf(r), Jobs: jobRows(r), Timeline: timeline(r),
	}
	p.Mark, p.Message = headline(r)
	p.Deadlines = status.Deadlines(r, app.Canary)
	for _, link := range []*status.Link{status.Sequel(app.History, r), status.Origin(app.History, r)} {
		if link != nil {
			p.Links = append(p.Links, kinOf(link))
		}
	}
	if status.Undone(app.History, r) {
		p.Mark, p.Message = undoneMark(), "this version reached the Deployment's pods, and was later taken back"
	}
	if record.IsObserved(r) {
		p.Phases, p.Traffic, p.Timeline, p.Consequence = nil, nil, observedTimeline(r), observedConsequence(r)
		p.Remedy = observedRemedy(r, app)
	}
	p.sayWhoReachesZero(app.Canary, false)
	p.Tell(app.Findings(r).For(status.Nobody))
	p.noteOutage(app)
	return p
}

func undoneMark() Mark { return Mark{Bad, "Undone"} }

func kinOf(link *status.Link) kin {
	if link.Other == nil {
		return kin{Message: link.Message}
	}
	return kin{link.Message, Link{Label: "See " + link.Other.Name, URL: "?rollout=" + url.QueryEscape(link.Other.Name)}}
}

func (p *Rollout) sayWhoReachesZero(canary *v1alpha1.Canary, values bool) {
	for i := range p.Phases {
		p.Phases[i].AtZero = status.AtZero(canary, p.Attempt.Status.Phases[i], values)
	}
}

// App is a look at an app, with the reason for whatever it lacks.
type App struct {
	status.App
	Unread error
}

// AppOf shows an attempt among its app's others. The attempt is nil where there has been none.
func AppOf(a App, r *v1alpha1.Rollout) Rollout {
	c, base := a.Canary, AppURL(a.Canary.Namespace, a.Canary.Name)
	now, message := appMark(a.App)
	p := Rollout{Mark: now, Message: message, Traffic: pipedTraffic(c.Status.Pipeline)}
	if r == nil {
		p.noteOutage(a.App)
	} else {
		p = RolloutOf(r, a.App)
		p.Download = base + "/evidence.html?rollout=" + url.QueryEscape(r.Name)
		switch state := c.Status.State; {
		case r.Name != a.History[0].Name:
			p.Aside = &aside{Mark{Idle, "An earlier rollout"}, "", Link{Label: "See the latest", URL: base}}
		case p.frozen:
		case !a.Fresh():
			p.Aside = &aside{Mark: now, Message: message}
		case now.Tone == Warning && state != v1alpha1.StateStalled && state != v1alpha1.StateProgressing,
			now.Tone == Bad && p.Tone == Good:
			// The app's trouble matters more than how its last rollout went.
			p.Mark, p.Message, p.Consequence = now, message, "Its latest rollout: "+strings.ToLower(p.Label)+"."
		default:
			p.Consequence = consequence(r, state == v1alpha1.StateRolledBack)
		}
		p.sayWhoReachesZero(c, true)
		for i := range p.Phases {
			p.Phases[i].link(base, r, r.Name == a.History[0].Name)
		}
	}
	if r == nil || r.Name == a.History[0].Name {
		p.Groups, p.Unverified = podGroups(a.Pods), a.Unverified()
		p.InForce, p.Settings = fleet.Facts(c.Status.FilledIn), fleet.Settings(c)
		if a.Fresh() && c.Status.Reason != string(rollout.ReasonWindowClosed) {
			p.Closed = c.Status.ScheduleClosed
		}
	}
	if a.Unread != nil {
		p.Unread = a.Unread.Error()
	}
	p.Namespace, p.Name, p.URL = c.Namespace, c.Name, base
	p.Message = rollout.Names{Namespace: c.Namespace, Canary: c.Name, Deployment: c.Spec.Deployment}.Complete(p.Message)
	p.addHistory(a.History)
	return p
}

// Changed says in one line what the attempt changed.
func (h historyRow) Changed() string { return status.ChangeSummary(h.Rollout) }

type historyRow struct {
	*v1alpha1.Rollout
	Link
	Mark Mark
	Took string
}

func (p *Rollout) addHistory(history []v1alpha1.Rollout) {
	for i := range history {
		r := &history[i]
		link := Link{r.Name, p.URL + "?rollout=" + url.QueryEscape(r.Name), p.Attempt != nil && r.Name == p.Attempt.Name}
		mark := markOf(r.Status.Stage)
		if record.IsObserved(r) {
			mark = observedMark(r.Status.Observation.Outcome)
		}
		switch {
		case status.Undone(history, r):
			mark = undoneMark()
		case mark.Tone == Busy && p.Outage != nil:
			mark = staleMark()
		case mark.Tone == Busy:
			mark.Label = "In progress"
		case mark.Tone == Good:
			mark, _ = headline(r)
		}
		p.History = append(p.History, historyRow{r, link, mark, took(r.Status.StartedAt.Time, r.Status.EndedAt.Time)})
	}
}

// AddEvidence shows the analysis of a phase that was judged.
func (p *Rollout) AddEvidence(index int, t trace.Trace) {
	phase := p.Attempt.Status.Phases[index]
	result, _ := status.ResultOf(phase)
	if p.frozen {
		result = result.Stopped()
	}
	e := EvidenceOf(result, unit.Of(record.Request(p.Attempt, index).Templates), t, phase.Evidence.Queries)
	e.Title, e.At = "Evidence in "+called(phase.Name), phase.Evidence.At.Time
	if status.CarriesOn(phase) {
		e.Title = "Evidence up to " + called(phase.Name)
	}
	if standing := status.Standing(phase); standing != result.Summary && !p.frozen {
		e.Summary, e.Remaining = standing, ""
	}
	if p.frozen || !phase.EndedAt.IsZero() {
		e.stop()
	}
	if status.Cleared(phase) != "" {
		e.Mark = clearedMark()
	}
	if record.IsObserved(p.Attempt) {
		e.Title = "Evidence: the new pods (canary) vs the old pods (main)"
	} else {
		p.Phases[index].Shown = true
	}
	p.Evidence = append(p.Evidence, e)
}

func took(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return status.Span(to.Sub(from))
}

type jobRow struct {
	v1alpha1.JobRun
	Phase, Took string
}

func jobRows(r *v1alpha1.Rollout) (rows []jobRow) {
	for _, phase := range r.Status.Phases {
		for _, run := range phase.Jobs {
			rows = append(rows, jobRow{run, phase.Name, took(run.StartedAt.Time, run.EndedAt.Time)})
		}
	}
	return rows
}

// moment is a line of the timeline.
type moment struct {
	At time.Time
	Mark
	Detail string
}

func timeline(r *v1alpha1.Rollout) (all []moment) {
	add := func(at time.Time, tone Tone, label, detail string) {
		if !at.IsZero() {
			all = append(all, moment{at, Mark{tone, label}, detail})
		}
	}
	status := r.Status
	add(status.StartedAt.Time, Idle, "Started", cmp.Or(status.Hotfix, spaced(r.Spec.Trigger)))
	// Within one second, a command comes before what it brings about.
	for _, c := range status.Commands {
		detail := c.Message
		if c.Reason != "" {
			detail += " (“" + c.Reason + "”)"
		}
		add(c.At.Time, map[bool]Tone{true: Waiting, false: Warning}[c.Outcome == string(rollout.Applied)], spaced(c.Action)+" by "+c.RequestedBy+": "+strings.ToLower(c.Outcome), detail)
	}
	for _, phase := range status.Phases {
		if phase.Name == rollout.StablePhase {
			add(phase.StartedAt.Time, Idle, "Promotion started", "")
		} else {
			add(phase.ServingAt.Time, Idle, phase.Name+": the canary started to serve", "")
		}
		for _, run := range phase.Jobs {
			add(run.StartedAt.Time, Idle, "Job "+run.Job+" started", "the "+run.Hook+" job of "+called(phase.Name))
			add(run.EndedAt.Time, markOf(run.Outcome).Tone, "Job "+run.Job+": "+strings.ToLower(run.Outcome), run.Message)
		}
		if phase.Name == rollout.StablePhase {
			continue
		}
		for _, stretch := range phase.Unjudged {
			add(stretch.From.Time, Warning, "Analysis interrupted", stretch.Message)
			add(stretch.To.Time, Idle, "Analysis started again", "")
		}
		add(phase.EndedAt.Time, markOf(phase.Outcome).Tone, phase.Name+": "+strings.ToLower(phase.Outcome), "")
	}
	add(status.EndedAt.Time, markOf(status.Stage).Tone, spaced(status.Stage), "")
	slices.SortStableFunc(all, func(a, b moment) int { return a.At.Compare(b.At) })
	return all
}
