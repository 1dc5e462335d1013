// Package report sums a fleet up over a period: its releases, and which of its apps are ready to enforce.
// `haldane report` and the console show the same [Report]. Only read.go reaches Kubernetes.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout/status"
)

// Query says what a report is about.
type Query struct {
	Period time.Duration
	// Selector is nil for all apps.
	Selector labels.Selector
	// Visible, if set, says which namespaces the reader may see.
	Visible func(namespace string) bool
	// HidePolicies is for a reader who may not list them.
	HidePolicies bool
}

// Report is the output of `haldane report`.
type Report struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Warnings say what the report leaves out.
	Warnings []string `json:"warnings,omitempty"`
	Releases Counts   `json:"releases"`
	// NotReleases counts the Rollouts that brought no new version.
	NotReleases   NotReleases `json:"notReleases"`
	TimeToVerdict []Timing    `json:"timeToVerdict"`
	// Rollbacks has the newest first.
	Rollbacks []Rollback `json:"rollbacks"`
	Apps      []App      `json:"apps"`
	// Enforce lists what to do, in order, to enforce the apps that are ready.
	Enforce []Step `json:"enforce"`
}

// Counts has the number of releases with each outcome.
type Counts struct {
	Total int `json:"total"`
	// ByOutcome leaves out those that no release had.
	ByOutcome map[Outcome]int `json:"byOutcome,omitempty"`
}

func (c *Counts) add(outcome Outcome) {
	if c.Total++; c.ByOutcome == nil {
		c.ByOutcome = map[Outcome]int{}
	}
	c.ByOutcome[outcome]++
}

// NotReleases counts Rollouts by why they are no release of their own.
type NotReleases struct {
	Adoptions int `json:"adoptions"`
	Restarts  int `json:"restarts"`
	Retries   int `json:"retries"`
}

// Timing is how long the verdicts of one outcome took, from the start of their Rollouts.
type Timing struct {
	Outcome        Outcome `json:"outcome"`
	Verdicts       int     `json:"verdicts"`
	MedianSeconds  int     `json:"medianSeconds"`
	LongestSeconds int     `json:"longestSeconds"`
}

// Rollback is a release that was, or would have been, rolled back. Its Attempt is the last that ended so.
type Rollback struct {
	Namespace  string `json:"namespace"`
	Deployment string `json:"deployment"`
	Canary     string `json:"canary,omitempty"`
	Attempt
	// Afterwards is the outcome of a retry that has gone otherwise.
	Afterwards Outcome `json:"afterwards,omitempty"`
}

// Report is cheap, so that one look at a fleet can serve many readers.
func (f *Fleet) Report(q Query) Report {
	r := Report{From: f.at.Add(-q.Period), To: f.at, TimeToVerdict: []Timing{}, Rollbacks: []Rollback{}, Apps: []App{}}
	times := map[Outcome][]int{}
	var members []*member
	for _, m := range f.members {
		switch {
		case q.Visible != nil && !q.Visible(m.Namespace), q.Selector != nil && !q.Selector.Matches(m.labels), q.HidePolicies && m.onlySelected:
			continue
		}
		members = append(members, m)
		r.add(m, times)
	}
	for _, outcome := range Outcomes() {
		if took := slices.Sorted(slices.Values(times[outcome])); len(took) > 0 {
			n := len(took)
			r.TimeToVerdict = append(r.TimeToVerdict, Timing{outcome, n, (took[(n-1)/2] + took[n/2]) / 2, took[n-1]})
		}
	}
	slices.SortStableFunc(r.Rollbacks, func(a, b Rollback) int { return b.EndedAt.Compare(a.EndedAt) })
	r.Warnings = warningsAbout(members, r.From)
	if unread := f.unread; unread != "" || q.HidePolicies {
		r.Warnings = append(r.Warnings, "Deployments that a policy selects but skips are not shown, because "+
			cmp.Or(unread, "you may not list ClusterCanaryPolicies")+".")
	}
	r.Enforce = f.stepsToEnforce(members, !q.HidePolicies)
	return r
}

// add counts a release if any of it was within the period.
func (r *Report) add(m *member, times map[Outcome][]int) {
	app := m.App
	within := func(a Attempt) bool { return a.EndedAt.IsZero() || !a.EndedAt.Before(r.From) }
	for _, a := range m.history.others {
		switch {
		case !within(a):
		case a.restart:
			r.NotReleases.Restarts++
		default:
			r.NotReleases.Adoptions++
		}
	}
	for _, release := range m.history.releases {
		if !slices.ContainsFunc(release, within) {
			continue
		}
		outcome := release.outcome()
		r.Releases.add(outcome)
		app.Releases.add(outcome)
		for i, a := range release {
			if i > 0 && within(a) {
				r.NotReleases.Retries++
			}
			if !a.VerdictAt.IsZero() && within(a) {
				times[a.Outcome] = append(times[a.Outcome], int(a.VerdictAt.Sub(a.StartedAt).Seconds()))
			}
		}
		if bad, found := release.last(Outcome.Bad); found {
			rollback := Rollback{Namespace: m.Namespace, Deployment: m.Deployment, Canary: m.Canary, Attempt: bad}
			if !outcome.Bad() {
				rollback.Afterwards = outcome
			}
			r.Rollbacks = append(r.Rollbacks, rollback)
		}
	}
	if m.history.prunedBefore.After(r.From) {
		app.CoveredFrom = m.history.prunedBefore
	} else if m.managedSince.After(r.From) {
		app.CoveredFrom = m.managedSince
	}
	r.Apps = append(r.Apps, app)
}

func warningsAbout(members []*member, from time.Time) (warnings []string) {
	var pruned, recent, stale []string
	var why string
	for _, m := range members {
		if m.history.prunedBefore.After(from) {
			pruned = append(pruned, m.ID())
		} else if m.managedSince.After(from) {
			recent = append(recent, m.ID())
		}
		if m.stale != nil {
			stale, why = append(stale, m.ID()), m.stale.Message
		}
	}
	if len(stale) > 0 {
		warnings = append(warnings, fmt.Sprintf("The report may be out of date for %s: %s.", Some(stale), why))
	}
	if len(pruned) > 0 {
		warnings = append(warnings, fmt.Sprintf("The period is not wholly covered for %s. Each app keeps only its last ten Rollouts, so earlier releases may be missing.", Some(pruned)))
	}
	if len(recent) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s got a Canary during the period. Releases before that were not recorded.", status.Count(len(recent), "app")))
	}
	return warnings
}
