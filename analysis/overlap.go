package analysis

import (
	"fmt"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// ReasonGroupsOverlap comes with NoData once two groups have selected one series. The run then goes no further:
// a control that takes in the canary gets worse with it, and would let it pass.
const ReasonGroupsOverlap judge.Reason = "GroupsOverlap"

type overlapError struct{ first, second, series string }

func (e overlapError) Error() string {
	return fmt.Sprintf("both %s and %s select %.300s, so a group would be compared with itself: make one of them more specific", e.first, e.second, e.series)
}

// owners holds the query that first found each series of a metric.
type owners map[ownedSeries]*feed

type ownedSeries struct {
	metric int
	part   part
	id     string
}

// claim returns an error if another group has found one of the series.
func (o owners) claim(f *feed, all []providers.Series) error {
	for _, series := range all {
		// A computed series may have lost the labels that set the groups apart.
		if f.part == heartbeatPart || series.Labels[model.MetricNameLabel] == "" {
			continue
		}
		key := ownedSeries{f.metric, f.part, series.ID}
		if first := o[key]; first != nil && first != f {
			return overlapError{describeMatchers(first.query.Matchers), describeMatchers(f.query.Matchers), series.ID}
		}
		o[key] = f
	}
	return nil
}
