package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// RequestsNeeded is about how many a canary that equals its reference must serve, to pass or else only to be cleared.
// The reference has the usual value, which is NaN where it is not known, and serves so many times as many requests.
func (c *Config) RequestsNeeded(usual, reference float64, toPass bool) float64 {
	z, room := math.Sqrt(-2*math.Log(c.PassRate*sequenceShare)), c.tolerance
	if !toPass {
		z, room = c.toClear(), c.gross
	}
	if math.IsNaN(usual) {
		usual = map[Kind]float64{Share: max(0, -c.Sign), Quantile: usualTime, Mean: usualTime}[c.Kind]
	}
	level := c.level(usual)
	gap, both := room(level), 1+square(c.leverage(level))/reference
	if c.LimitOnly {
		gap, both = max(c.level(*c.HardLimit)-level, 0), 1
	}
	if !(gap > 0) && c.Kind != Gauge {
		return math.Inf(1)
	}
	switch c.Kind {
	case Share:
		// The likelihood falls by this much with each request.
		limit, usual := min(1-1e-9, max(1e-9, c.value(level+gap))), min(1, max(0, usual))
		fall := bound.Surprise(usual, 1, limit) + bound.Surprise(1-usual, 1, 1-limit)
		alone := z * z / 2 / fall
		// The reference adds little doubt until it has some events. Chance in the canary's own ends half the releases early.
		events := alone * usual * (1 - usual)
		ofReference := (both - 1) * square(z/gap) * usual * (1 - usual) * events * reference / (events*reference + z)
		return (alone + ofReference) * (1 - (1-medianShare)*min(1, events))
	case Quantile:
		tail := min(c.Quantile, 1-c.Quantile)
		unit := square(usualDeviation) * tail * (1 - tail) * 2 * math.Pi * math.Exp(square(bound.Fixed(tail)))
		return max(both*unit*square(z/gap), square(z/2+0.5)/tail)
	case Mean:
		return both * square(z*usualDeviation*usual/gap)
	}
	return 0
}

func (t *tracker) requestsNeeded(w *window) float64 {
	if !w.usable() {
		return t.RequestsNeeded(math.NaN(), 1, true)
	}
	return t.RequestsNeeded(t.value(w.reference), w.referenceN/w.n, true)
}

// forecast says how much more data would bring the doubt down to the room that there is for it.
func (l *look) forecast(w *window) {
	d, room := l.passDoubt(w), l.roomToPass(w)
	if room < 0 {
		d, room = l.failDoubt(w), w.difference()
	}
	var times float64 // the data so far
	switch needed := l.requestsNeeded(w); {
	case w.n < needed/2 || math.IsInf(d.noise, 1):
		times = needed / w.n // the estimate is still too rough to go by
	case room <= d.pods && d.pods > 0 && d.noise > 2*d.pods:
		times = square(d.noise / (2 * d.pods)) // or to blame the pods
	case room <= d.pods:
		times = math.Inf(1)
	case l.Kind == Share && l.unit(w.canary) == 0:
		times = d.noise / math.Sqrt(room*room-d.pods*d.pods) // with no errors, the bound falls as 1/n
	default:
		times = d.noise * d.noise / (room*room - d.pods*d.pods)
	}
	if math.IsNaN(times) { // numbers too far apart to compare
		times = math.Inf(1)
	}
	// What is lacking comes at the present rate, which a new phase may have raised.
	last := l.last(Recent)[0]
	rate := l.own(last, Canary).n() / float64(l.now.step-last.step)
	l.MoreSteps = max(1, l.MoreSteps, w.n*(times-1)/rate)
	if l.Kind != Gauge {
		l.Requests = w.n + l.MoreSteps*rate
	}
}
