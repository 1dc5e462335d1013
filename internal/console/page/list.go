package page

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout/status"
)

// maxRows bounds a band. Search reaches the rest.
const maxRows = 1000

// Row is an app, or an analysis, in a list.
type Row struct {
	URL, Namespace, Name string
	Mark
	Phase, Message string
	Changes        string
	Since          time.Time
	// Steps has an entry for each phase: done, here, or ahead.
	Steps []string
	band  int
	// outage is set while no daemon works on the app.
	outage *outage
	// text is what a search looks through.
	text string
}

// The bands of the fleet, in order.
const (
	needsPerson = iota
	underWay
	unwatched
	atRest
)

// List is rows in bands, narrowed by a search.
type List struct {
	Title, Query string
	Total, Found int
	Bands        []band
	// Outages are those that affect any of the rows, whatever the search.
	Outages []outage
	// Empty is shown where there is no row at all.
	Empty string
}

type band struct {
	Mark
	// Compact bands show names alone.
	Compact bool
	Rows    []Row
	Count   int
	More    int
}

func (l List) head() (string, string) {
	if first := l.Bands[0]; first.Tone == Waiting && first.Count > 0 {
		return "list", "(" + strconv.Itoa(first.Count) + ") " + l.Title
	}
	return "list", l.Title
}

// Fleet lists apps, those that need a person first.
func Fleet(rows []Row, query string) List {
	return List{
		Title: "Apps", Empty: "There is no Canary that you can see. To write one for an app, run `haldane init DEPLOYMENT -n NAMESPACE`.",
		Bands: []band{
			{Mark: Mark{Waiting, "Needs a person"}}, {Mark: Mark{Busy, "Rolling out"}},
			{Mark: Mark{Idle, "Stable when last reported"}, Compact: true}, {Mark: Mark{Good, "Stable"}, Compact: true},
		},
	}.fill(rows, query)
}

// Analyses lists the API's analyses.
func Analyses(rows []Row, query string) List {
	return List{
		Title: "Analyses", Empty: "There are no analyses yet. Argo Rollouts, Flagger or a call to `POST /v1/analyses` can start one. `/openapi.yaml` describes the API.",
		Bands: []band{{Mark: Mark{Busy, "Running"}}, {Mark: Mark{Idle, "Ended"}}},
	}.fill(rows, query)
}

// fill keeps the rows that have every word of the query.
func (l List) fill(rows []Row, query string) List {
	l.Query, l.Total = query, len(rows)
	words := strings.Fields(strings.ToLower(query))
	for _, row := range rows {
		l.noteOutage(row.outage)
		if slices.ContainsFunc(words, func(word string) bool { return !row.has(word) }) {
			continue
		}
		b := &l.Bands[row.band]
		if l.Found, b.Count = l.Found+1, b.Count+1; len(b.Rows) < maxRows {
			b.Rows = append(b.Rows, row)
		} else {
			b.More++
		}
	}
	return l
}

func (l *List) noteOutage(o *outage) {
	if o == nil {
		return
	}
	i := slices.IndexFunc(l.Outages, func(known outage) bool { return known.Stale == o.Stale })
	if i < 0 {
		i, l.Outages = len(l.Outages), append(l.Outages, *o)
	}
	l.Outages[i].Apps++
}

// has takes what comes before a slash for a whole namespace, so that prod/ does not find preprod.
func (r Row) has(word string) bool {
	namespace, name, qualified := strings.Cut(word, "/")
	if qualified && namespace == r.Namespace && strings.HasPrefix(r.Name, name) {
		return true
	}
	return (!qualified || name != "") && strings.Contains(r.text, word)
}

func (r Row) searchable(more ...string) Row {
	r.text = strings.ToLower(strings.Join(append(more, r.Namespace, r.Name, r.Label, r.Phase), " "))
	return r
}

// AnalysisRow is one of the API's analyses.
func AnalysisRow(id, name string, running, cancelled bool, verdict judge.Verdict, summary string, created time.Time) Row {
	row := Row{URL: "/analyses/" + url.PathEscape(id), Name: cmp.Or(name, id), Mark: verdictMark(verdict), Message: summary, Since: created}
	if !running {
		row.band, row.Mark = 1, row.stopped()
	}
	if cancelled {
		row.Mark = cancelledMark()
	}
	return row.searchable(id, summary)
}

// FleetRows keeps of each Canary only what a list shows. The graver come first.
func FleetRows(canaries []v1alpha1.Canary, daemons status.Daemons) []Row {
	rows := make([]Row, len(canaries))
	for i := range canaries {
		rows[i] = fleetRow(status.App{Canary: &canaries[i], Daemons: daemons})
	}
	order := []Tone{Warning, Waiting, Bad, Busy, Idle, Good}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Tone), slices.Index(order, b.Tone)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

func fleetRow(app status.App) Row {
	c := app.Canary
	row := Row{URL: AppURL(c.Namespace, c.Name), Namespace: c.Namespace, Name: c.Name, Phase: c.Status.Phase, Changes: c.Status.Changes}
	row.Mark, row.Message = appMark(app)
	row.band = map[Tone]int{Busy: underWay, Idle: underWay, Good: atRest}[row.Tone]
	if ready := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionReady); ready != nil && c.Status.State == v1alpha1.StateProgressing {
		row.Since = ready.LastTransitionTime.Time
	}
	switch row.outage = outageOf(app); {
	case row.outage == nil:
	case row.Tone == Good:
		row.Tone, row.band = Idle, unwatched
	case row.band == underWay || c.Status.State == v1alpha1.StateProgressing:
		row.Mark, row.Message, row.band = staleMark(), lastReported(row.Mark), needsPerson
	}
	if row.band >= unwatched {
		return row.searchable(c.Spec.Deployment, c.Status.Revision)
	}
	names := status.PhaseNames(c)
	if here := slices.Index(names, row.Phase); here >= 0 {
		row.Steps = slices.Concat(slices.Repeat([]string{"done"}, here), []string{"here"}, slices.Repeat([]string{"ahead"}, len(names)-here-1))
	}
	return row.searchable(c.Spec.Deployment, c.Status.Revision, c.Status.Reason, strings.ReplaceAll(row.Label, " ", ""), row.Message, row.Changes)
}
