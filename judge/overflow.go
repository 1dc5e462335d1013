package judge

import (
	"github.com/haldane-dev/haldane/judge/internal/evidence"
	"github.com/haldane-dev/haldane/judge/internal/words"
)

// allowFor keeps a result from giving, as a quantile, a figure that no bucket supports. The overflow may be nil.
func (r *MetricResult) allowFor(o *evidence.Overflow) {
	switch {
	case o == nil:
		return
	case o.Means[0] == 0 || r.Canary.Value == nil || r.Reference.Value == nil || r.Reason == ReasonOverLimit:
		r.PastLastBucket = true
		return
	}
	scale := func(factor float64, values ...**float64) {
		for _, value := range values {
			if *value != nil {
				*value = finite(**value * factor)
			}
		}
	}
	scale(o.Means[0] / *r.Canary.Value, &r.Canary.Value, &r.Interval.Low, &r.Interval.High)
	scale(o.Means[1] / *r.Reference.Value, &r.Reference.Value, &r.Limit)
	r.ByMean = true
}

// overflowFigures are what a sentence says of each group in place of the quantile.
func (w *watch) overflowFigures(o *evidence.Overflow) (canary, reference string) {
	if o.Means[0] > 0 {
		return "mean " + w.Show(o.Means[0]), w.Show(o.Means[1])
	}
	return words.Value(o.Shares[0], words.Percent) + " above " + w.Show(o.Bound), words.Value(o.Shares[1], words.Percent)
}
