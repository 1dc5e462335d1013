package backtest

import (
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// Report is what a backtest found. Rates and shares are fractions.
type Report struct {
	From time.Time      `json:"from"`
	To   time.Time      `json:"to"`
	Step judge.Duration `json:"step"`
	// Pods is how many pods the median trial had.
	Pods           int            `json:"pods"`
	FalseRollbacks FalseRollbacks `json:"falseRollbacks"`
	Phases         []Phase        `json:"phases"`
	// FirstPhase is the lowest percentage from which nine in ten healthy releases go on, if there is one.
	// LastPhase is the lowest at which as many pass, as a release's last phase must.
	FirstPhase *float64 `json:"firstPhase"`
	LastPhase  *float64 `json:"lastPhase"`
	// TriedAt is the percentage at which regressions and other tolerances were tried.
	TriedAt     float64      `json:"triedAt"`
	Regressions []Regression `json:"regressions"`
	Tolerances  []Advice     `json:"tolerances"`
	// WithAdvice is what healthy releases do with the suggested tolerances, where those differ.
	WithAdvice *Outcomes `json:"withAdvice,omitempty"`
	Warnings   []string  `json:"warnings"`
}

// FalseRollbacks counts the healthy releases that failed in any phase.
type FalseRollbacks struct {
	Count  int     `json:"count"`
	Trials int     `json:"trials"`
	Rate   float64 `json:"rate"`
	// Independent is the most trials that share no step of the history.
	Independent int `json:"independent"`
	// UpperBound is what the true rate is under with 95% confidence, counting only the independent trials.
	UpperBound float64 `json:"upperBound"`
	// Budget is the rate that the template asks for, and Needed the independent trials it takes to show that it is kept.
	Budget   float64    `json:"budget"`
	Needed   int        `json:"needed"`
	Examples []Rollback `json:"examples,omitempty"`
}

// Rollback is one trial that failed.
type Rollback struct {
	Start      time.Time `json:"start"`
	Percentage float64   `json:"percentage"`
	Canary     []string  `json:"canary"`
	Summary    string    `json:"summary"`
}

// Outcomes counts the verdicts of some trials.
type Outcomes struct {
	Trials       int `json:"trials"`
	Pass         int `json:"pass"`
	Fail         int `json:"fail"`
	Inconclusive int `json:"inconclusive"`
	NoData       int `json:"noData"`
}

// Times says by when half of the trials, and nine in ten, had a verdict. Each is left out if so many never did.
type Times struct {
	Median judge.Duration `json:"median,omitempty"`
	P90    judge.Duration `json:"p90,omitempty"`
}

// Phase is what healthy releases do at one percentage.
type Phase struct {
	Percentage float64 `json:"percentage"`
	// CanaryPods and Share are what the pretend canary had in the median trial.
	CanaryPods int     `json:"canaryPods"`
	Share      float64 `json:"share"`
	Outcomes
	// TimeToAdvance is how long the phase takes if it is not the last.
	TimeToAdvance Times `json:"timeToAdvance"`
	TimeToPass    Times `json:"timeToPass"`
	// HeldBy names the metric and reason that most often stood in the way of a pass.
	HeldBy string `json:"heldBy,omitempty"`
}

// Regression is what becomes of releases in which one metric is worse by some times its tolerance.
type Regression struct {
	Metric string  `json:"metric"`
	Times  float64 `json:"timesTolerance"`
	// From and To are the metric's usual value and its worsened one, in Unit.
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Unit string  `json:"unit,omitempty"`
	Outcomes
	TimeToFail Times `json:"timeToFail"`
}

// Advice is the tolerance to give a metric.
type Advice struct {
	Metric  string          `json:"metric"`
	Unit    string          `json:"unit,omitempty"`
	Current judge.Tolerance `json:"current"`
	// Suggested is the current one if that works, else the least wider one that does. Nil means that none does.
	Suggested *judge.Tolerance `json:"suggested"`
	// Tightest is set where a narrower one works too.
	Tightest *judge.Tolerance `json:"tightest,omitempty"`
	// HeldBy says why the widest one tried does not work.
	HeldBy string `json:"heldBy,omitempty"`
}

// ShareUnit is the Unit of a ratio.
const ShareUnit = "share"

func unitOf(m judge.Metric) string {
	if m.Kind == judge.Ratio {
		return ShareUnit
	}
	return m.Unit
}
