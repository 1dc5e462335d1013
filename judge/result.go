package judge

// Verdict is what the evidence says at present.
type Verdict string

// The verdicts. Only Fail is final.
const (
	// Pass: every deciding metric is shown to be within its tolerance, and minDuration has gone by.
	Pass Verdict = "pass"
	// Fail: a deciding metric is shown to be worse, and is estimated past its tolerance or hard limit.
	Fail Verdict = "fail"
	// Undecided: neither yet, and maxDuration has not gone by.
	Undecided Verdict = "undecided"
	// Inconclusive: neither, and maxDuration has gone by.
	Inconclusive Verdict = "inconclusive"
	// NoData: a deciding metric has had no usable data in the last three steps. No traffic is not NoData.
	NoData Verdict = "noData"
)

// Concluded is the verdict once no more data will come: Pass, Fail, or else Inconclusive.
func (v Verdict) Concluded() Verdict {
	if v == Pass || v == Fail {
		return v
	}
	return Inconclusive
}

// Reason is the finer cause of a verdict.
type Reason string

// The reasons.
const (
	ReasonWithinTolerance Reason = "WithinTolerance"

	ReasonPastTolerance Reason = "PastTolerance"
	ReasonOverLimit     Reason = "OverLimit"
	ReasonFailingPod    Reason = "FailingPod"
	// ReasonRequestsMissing: the canary completes too few of the requests that it was meant to get.
	ReasonRequestsMissing Reason = "RequestsMissing"

	// ReasonNotGrosslyWorse is the reason of a Pass in Result.Advance, where the verdict itself is not yet one.
	ReasonNotGrosslyWorse Reason = "NotGrosslyWorse"

	ReasonMinDuration    Reason = "MinDuration"
	ReasonWarmingUp      Reason = "WarmingUp"
	ReasonNoTraffic      Reason = "NoTraffic"
	ReasonNeedsEvidence  Reason = "NeedsEvidence"
	ReasonCoarseBuckets  Reason = "CoarseBuckets"
	ReasonRecentHarm     Reason = "RecentHarm"
	ReasonSharedIncident Reason = "SharedIncident"

	ReasonMissing     Reason = "Missing"
	ReasonNaN         Reason = "NaN"
	ReasonInf         Reason = "Inf"
	ReasonStale       Reason = "Stale"
	ReasonQueryFailed Reason = "QueryFailed"
)

// Reason is the reason that a NoData verdict gives for this gap.
func (g Gap) Reason() Reason {
	switch g {
	case NaN:
		return ReasonNaN
	case Inf:
		return ReasonInf
	case Stale:
		return ReasonStale
	case QueryFailed:
		return ReasonQueryFailed
	default:
		return ReasonMissing
	}
}

// Result is a verdict with its evidence. Every number in it is finite, so it always marshals.
type Result struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	// Steps is how many steps the judge had seen; after a Fail, how many it had seen by then.
	Steps   int    `json:"steps"`
	Summary string `json:"summary"`
	// Score is from 0 to 100. The sequential judge never decides by it.
	Score float64 `json:"score"`
	// Requests is the canary's count of requests: the most that any deciding ratio or histogram has seen.
	Requests float64 `json:"requests"`
	// Harm is set where a deciding metric is estimated past its tolerance or limit, even if that is not proven.
	Harm bool `json:"harm"`
	// Incident is set while every group is over a hard limit, or fails grossly. Nothing should advance then.
	Incident bool `json:"incident"`
	// Remaining is about how much longer a verdict would take, where that can be told.
	Remaining Duration `json:"remaining,omitempty"`
	// Advance answers a smaller question than Verdict does. Kayenta's judge leaves it out: use MayAdvance.
	Advance Advance `json:"advance,omitzero"`
	// Traffic is left out where no metric counts requests.
	Traffic  Traffic        `json:"traffic,omitzero"`
	Warnings []string       `json:"warnings,omitempty"`
	Metrics  []MetricResult `json:"metrics"`
}

// Advance says whether a phase that is not a release's last may give way to the next. Its Verdict is Pass once
// minDuration has gone by and the canary is shown not to be grossly worse, with no sign of harm. It is Pass, Fail or
// NoData whenever the result's own verdict is, and is never Inconclusive before that is.
type Advance struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	Summary string  `json:"summary"`
}

// MayAdvance is Advance or, from a judge that gives none, the verdict itself.
func (r *Result) MayAdvance() Advance {
	if r.Advance.Verdict == "" {
		return Advance{r.Verdict, r.Reason, r.Summary}
	}
	return r.Advance
}

// MetricResult is one metric's verdict and evidence. Values are in the metric's own unit, and a ratio is a fraction.
type MetricResult struct {
	Name     string  `json:"name"`
	Verdict  Verdict `json:"verdict"`
	Reason   Reason  `json:"reason"`
	Advisory bool    `json:"advisory,omitempty"`
	Sentence string  `json:"sentence"`

	Canary    Estimate `json:"canary"`
	Reference Estimate `json:"reference"`
	// LastSteps is set where the estimates cover only that many last steps, since those are what decided.
	LastSteps int `json:"lastSteps,omitempty"`
	// Stratum is set where the estimates cover only that one, since it is what decided.
	Stratum string `json:"stratum,omitempty"`
	// ByMean is set where a histogram has no buckets, or none that holds either group's quantile, so that the estimates are means.
	ByMean bool `json:"byMean,omitempty"`
	// PastLastBucket is set where no bucket holds the canary's quantile, so that its estimate is extrapolated.
	PastLastBucket bool `json:"pastLastBucket,omitempty"`
	// ComparedWith names the reference: "control", "main", or "control and main".
	ComparedWith string `json:"comparedWith,omitempty"`
	// Limit is the worst value that the tolerance lets the canary have, given the reference.
	Limit *float64 `json:"limit,omitempty"`
	// HardLimit repeats the metric's hard limit.
	HardLimit *float64 `json:"hardLimit,omitempty"`
	// Interval is where the canary's value lies, to be read against Limit. It takes in the doubt about both groups.
	Interval Interval `json:"interval"`
}

// Estimate is one group's value, and how much data stands behind it.
type Estimate struct {
	// Value is nil where there is no data.
	Value *float64 `json:"value,omitempty"`
	Pods  int      `json:"pods"`
	// Samples counts requests, or a gauge's readings.
	Samples float64 `json:"samples"`
}

// Interval is a range of values. An end that is not yet bounded is nil.
type Interval struct {
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}
