package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// missingFor is how far back the store is searched for a metric that no group has shown.
const missingFor = 7 * 24 * time.Hour

// lookup is what the store said when it was asked whether a query's metrics exist.
type lookup struct {
	missing []string
	err     error
}

func (l lookup) found() bool { return len(l.missing) == 0 && l.err == nil }

// lookUpMetrics asks about the queries that no group has answered, until their metrics are found.
// It tells whether one was found whose absence had voided steps.
func (r *Run) lookUpMetrics(ctx context.Context, readings [][][]reading, to time.Time) (appeared bool) {
	for f := range r.feeds(canary) {
		before, asked := r.lookups[f]
		if asked && before.found() {
			continue
		}
		var now lookup
		if !answered(f, readings) {
			now = r.lookUp(ctx, f.query, to, before)
		}
		r.lookups[f] = now
		appeared = appeared || asked && now.found() && r.mustExist(f)
	}
	return appeared
}

// lookUp searches the last hour, which is cheap and mostly enough, and the rest of the week only once.
func (r *Run) lookUp(ctx context.Context, query providers.Query, to time.Time, before lookup) (now lookup) {
	query.From, query.To = to.Add(-time.Hour), to
	if now.missing, now.err = r.provider.Missing(ctx, query); len(now.missing) == 0 {
		return now
	}
	if len(before.missing) > 0 {
		return before
	}
	query.From = r.start.Add(-missingFor)
	now.missing, now.err = r.provider.Missing(ctx, query)
	return now
}

// answered tells whether any group has a reading for the same part of a metric.
func answered(f *feed, readings [][][]reading) bool {
	for _, steps := range readings {
		for _, step := range steps {
			if slices.ContainsFunc(step, func(r reading) bool { return r.feed.metric == f.metric && r.feed.part == f.part }) {
				return true
			}
		}
	}
	return false
}

// mustExist is true of a counter of bad events: misspelt, it would read as no errors for ever.
func (r *Run) mustExist(f *feed) bool {
	return f.part == eventsPart && r.ratioOf(f).Bad != "" && !r.ratioOf(f).BadMayBeAbsent
}

// ratioOf is empty for a metric of another kind.
func (r *Run) ratioOf(f *feed) v1alpha1.RatioMetric {
	return *cmp.Or(r.plan.origins[f.metric].spec.Ratio, &v1alpha1.RatioMetric{})
}

// voids says why a ratio has no data, whatever its total shows. No series of bad events is good news, if the
// metric exists. No series of good events, or of a mean's sum, is no news at all.
func (r *Run) voids(f *feed) judge.Gap {
	switch l := r.lookups[f]; {
	case r.mustExist(f) && l.err != nil:
		return judge.QueryFailed
	case r.mustExist(f) && (!l.found() || r.lackingLabel(f) != ""):
		return judge.Missing
	case f.part == eventsPart && r.ratioOf(f).Bad == "" && !r.metrics[f.metric].sawEvents:
		return judge.Missing
	}
	return ""
}

// lackingLabel says which label the canary's series lack, if no bad event of theirs could be seen without it.
func (r *Run) lackingLabel(f *feed) string {
	name, label := r.metrics[f.metric].badLabels.lacking()
	if f.part != eventsPart || name == "" {
		return ""
	}
	return fmt.Sprintf("the canary's series of %s do not have the label %s, so Haldane cannot see its bad events. Use the "+
		"label that the app exports. If only bad events have this label, set badMayBeAbsent", name, label)
}

// idle tells whether no counter of any group has ever counted. Only then may one that no pod has be waiting
// for its first use; beside traffic, it is missing.
func (r *Run) idle() bool {
	return !slices.ContainsFunc(r.metrics, func(m *metricState) bool { return m.served })
}

// absence says what the store lacks of a query's metrics, if anything.
func (r *Run) absence(f *feed) string {
	l := r.lookups[f]
	lacks := "the metrics store has no metric named " + strings.Join(l.missing, " or ") + " for any pod, even a week before the analysis started"
	switch {
	case l.err != nil && r.mustExist(f):
		return fmt.Sprintf("no group has bad events, and the query that checks whether their metric exists failed: %v", l.err)
	case len(l.missing) == 0:
		return r.lackingLabel(f)
	case r.mustExist(f) && !r.idle():
		return lacks + "; check the spelling. If the metric appears only after the first bad event, set badMayBeAbsent"
	case f.part == eventsPart && r.ratioOf(f).BadMayBeAbsent:
		return lacks + "; this counts as no bad events, because badMayBeAbsent is set"
	}
	return lacks + "; check the spelling, the store's address and the time range"
}

// doubtAboutIdling names a metric that the store has never had: nothing tells an unused counter from a misspelt one.
func (r *Run) doubtAboutIdling() string {
	for f := range r.feeds(canary) {
		if missing := r.lookups[f].missing; len(missing) > 0 && (f.part == totalPart || f.part == bucketsPart) {
			return "; if it does have traffic, check the spelling, because the metrics store has no metric named " + missing[0]
		}
	}
	return ""
}
