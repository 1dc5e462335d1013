package convert

import (
	"cmp"
	"math"
	"regexp"
	"strconv"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const (
	isRange = "the threshold is a range, but a limit is either a maximum or a minimum"
	isTotal = "the threshold applies to the total of the canary's pods, but a limit applies to their mean"
)

var (
	badWords  = regexp.MustCompile(`(?i)err|fail|exception|timeout|reject|drop|panic`)
	goodWords = regexp.MustCompile(`(?i)success|succeed|availab|apdex|conver|hit|uptime|health`)
	// continuous is a query whose result is seldom a whole number.
	continuous = regexp.MustCompile(` / |rate\(|avg|quantile`)
)

// bounds are the values between which a query's result was acceptable.
type bounds struct {
	min, max *float64
	// aboveMin and belowMax say that the bound itself was not acceptable.
	aboveMin, belowMax bool
}

// and returns the values that are within both.
func (b bounds) and(other bounds) bounds {
	if other.min != nil && (b.min == nil || *other.min > *b.min || *other.min == *b.min && other.aboveMin) {
		b.min, b.aboveMin = other.min, other.aboveMin
	}
	if other.max != nil && (b.max == nil || *other.max < *b.max || *other.max == *b.max && other.belowMax) {
		b.max, b.belowMax = other.max, other.belowMax
	}
	return b
}

// leavesGap tells whether the two differ on a side that both have.
func (b bounds) leavesGap(other bounds) bool {
	differ := func(x, y *float64) bool { return x != nil && y != nil && *x != *y }
	return differ(b.min, other.min) || differ(b.max, other.max)
}

// inclusive moves a bound that excludes itself, where the result could land on it: a limit allows its own value,
// but `restarts < 1` allows no restart, and `rate > 0` no standstill.
func (b bounds) inclusive(s shape, datadog bool) bounds {
	const nudge, largestCount = 0.001, 100
	if s.part != nil || s.buckets != nil || s.versus != 0 {
		return b
	}
	whole := func(bound float64) bool {
		return bound == 0 || !datadog && !continuous.MatchString(s.gauge.String()) && bound == math.Trunc(bound) && math.Abs(bound) <= largestCount
	}
	if b.aboveMin && whole(*b.min) && (b.max == nil || *b.max > *b.min+nudge) {
		b.min = new(*b.min + nudge)
	}
	if b.belowMax && whole(*b.max) {
		b.max = new(*b.max - nudge)
	}
	return b
}

// before returns the bounds on x, given those on scale*x + offset.
func (b bounds) before(scale, offset float64) bounds {
	undo := func(bound *float64) *float64 {
		if bound == nil {
			return nil
		}
		return new((*bound - offset) / scale)
	}
	if scale < 0 {
		return bounds{min: undo(b.max), max: undo(b.min)}
	}
	return bounds{min: undo(b.min), max: undo(b.max)}
}

// draft is a metric, with what its author should know of how it was made.
type draft struct {
	v1alpha1.Metric
	assumed []string
	// unkept says why the limit does not stand for all of the threshold.
	unkept string
}

func number(x float64) v1alpha1.Number {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 12, 64), 64)
	return v1alpha1.Number(strconv.FormatFloat(rounded+0, 'f', -1, 64))
}

func share(x float64) v1alpha1.Number { return number(math.Round(x*1e10)/1e8) + "%" }

// draftMetric makes a threshold the metric's hard limit. A tolerance has no counterpart in the other tools,
// so it is assumed, unless the query compared two versions by itself.
func draftMetric(name string, s shape, given bounds) *draft {
	d := &draft{Metric: v1alpha1.Metric{Name: name}}
	own := given.before(s.scale, s.offset)
	limits := own
	if s.versus != 0 {
		limits = bounds{}
	}
	outside := func(bound *float64) bool { return bound != nil && (*bound < -1e-9 || *bound > 1+1e-9) }
	switch {
	// A share cannot pass 1, so a quotient that may is something else, such as queries per request.
	case s.part != nil && (s.narrowing() != nil || !outside(limits.min) && !outside(limits.max)):
		if outside(limits.min) || outside(limits.max) {
			limits, d.unkept = bounds{}, "the threshold is outside 0 to 100%, which is not possible for a ratio"
		}
		d.asRatio(s, limits, partIsGood(name, s, own))
	case s.buckets != nil:
		d.asHistogram(s, limits)
	case s.versus != 0:
		d.asGauge(s.gauge, bounds{}, own.min != nil && own.max == nil)
	default:
		d.asGauge(s.gauge, given, given.min != nil && given.max == nil || given == bounds{} && goodWords.MatchString(name))
	}
	if s.versus == 0 || !d.tolerate(s, own) {
		if s.versus != 0 {
			d.unkept = "the threshold on the two versions cannot be written as a tolerance"
		}
		d.assumed = append(d.assumed, "its tolerance is a guess. Test it with `haldane template backtest`")
	}
	return d
}

// partIsGood tells whether a ratio's part is what should not fall: by its threshold, else by its status, else by its names.
func partIsGood(name string, s shape, limits bounds) bool {
	floor, ceiling := limits.min != nil && *limits.min > 0, limits.max != nil && *limits.max < 1
	if floor != ceiling {
		return floor
	}
	if m := s.narrowing(); m != nil {
		for _, pair := range [][2]string{{"200", "500"}, {"200", "404"}, {"2xx", "5xx"}, {"OK", "Internal"}, {"success", "failure"}, {"ok", "error"}} {
			if good := m.Matches(pair[0]); good != m.Matches(pair[1]) {
				return good
			}
		}
	}
	return !badWords.MatchString(s.part.String()) && (goodWords.MatchString(s.part.String()) || goodWords.MatchString(name) == (s.scale > 0))
}

func (d *draft) asRatio(s shape, limits bounds, good bool) {
	d.Ratio = &v1alpha1.RatioMetric{Bad: s.part.String(), Total: s.whole.String()}
	limit, other := limits.max, limits.min != nil && *limits.min > 0
	if good {
		limit, other = limits.min, limits.max != nil && *limits.max < 1
	}
	if other {
		d.unkept = isRange
	}
	switch rest, ok := s.rest(); {
	case good && !ok:
		d.Ratio.Bad, d.Ratio.Good, d.Tolerance = "", s.part.String(), v1alpha1.Tolerance{Relative: "1%"}
		if limit != nil {
			d.Limit, d.Tolerance.Relative = share(*limit), share(max(0.001, (1-*limit)/5))
		}
		return
	case good:
		// A tolerance on the failures says much more than one on a share near 100%.
		if d.Ratio.Bad = rest.String(); limit != nil {
			limit = new(1 - *limit)
		}
	}
	d.Tolerance = v1alpha1.Tolerance{Relative: "50%", Absolute: "0.2%"}
	if limit != nil {
		d.Limit, d.Tolerance.Absolute = share(*limit), share(cmp.Or(*limit/5, 0.002))
	}
}

func (d *draft) asHistogram(s shape, limits bounds) {
	d.Histogram = &v1alpha1.HistogramMetric{Series: s.buckets.String(), Quantile: number(s.quantile)}
	if d.Tolerance.Relative = "20%"; limits.max != nil {
		d.Limit = number(*limits.max)
	}
	if limits.min != nil && *limits.min > 0 {
		d.unkept = "the threshold has a minimum, but a quantile's limit is a maximum"
	}
}

func (d *draft) asGauge(expr parser.Expr, limits bounds, lowerIsWorse bool) {
	d.Gauge, d.Tolerance.Relative = &v1alpha1.GaugeMetric{Query: expr.String()}, "20%"
	limit := limits.max
	if limits.min != nil && limits.max != nil && *limits.min != 0 {
		if lowerIsWorse = *limits.min == *limits.max; !lowerIsWorse {
			d.Gauge.Direction, d.unkept = v1alpha1.DirectionEither, isRange
			return
		}
		// A result that must be 1 is a yes or a no, and is never higher.
		if *limits.max != 1 {
			d.unkept = isRange
		}
	}
	if lowerIsWorse {
		d.Gauge.Direction, limit = v1alpha1.DirectionDecrease, limits.min
	}
	core, _, _ := peel(expr)
	aggregate, _ := core.(*parser.AggregateExpr)
	switch total := aggregate != nil && (aggregate.Op == parser.SUM || aggregate.Op == parser.COUNT); {
	case limit == nil:
		if limits == (bounds{}) && !lowerIsWorse {
			d.assumed = append(d.assumed, "Haldane assumes that higher is worse. If not, set its direction")
		}
		return
	case total && lowerIsWorse:
		// Every group's pods could be under it, which would read as an incident for ever.
		d.unkept = isTotal
		return
	case total && *limit != 0:
		d.unkept = isTotal
	}
	if d.Limit = number(*limit); !lowerIsWorse && *limit != 0 {
		// Without it, a control at zero would leave no room.
		d.Tolerance.Absolute = number(math.Abs(*limit) / 10)
	}
}

// tolerate takes the tolerance from the bounds on a quotient or a difference of two versions.
func (d *draft) tolerate(s shape, b bounds) bool {
	same := 0.0
	if s.versus == parser.DIV {
		same = 1
	}
	bound := cmp.Or(b.max, b.min)
	if bound == nil || (b.max != nil) != (*bound > same) || *bound == same {
		return false
	}
	// A quotient of successes says nothing of the quotient of failures.
	if change := math.Abs(*bound - same); s.versus == parser.DIV && (d.Ratio == nil || d.Ratio.Good != "" || b.max != nil) {
		d.Tolerance = v1alpha1.Tolerance{Relative: share(change)}
	} else if d.Ratio != nil {
		d.Tolerance = v1alpha1.Tolerance{Absolute: share(change)}
	} else {
		d.Tolerance = v1alpha1.Tolerance{Absolute: number(change)}
	}
	return true
}
