package observation

import (
	"math"

	"github.com/haldane-dev/haldane/judge"
)

// failedWithinSwing reports whether each metric that failed has changed by no more than it may by itself, to judge by the time before.
func (a Analysis) failedWithinSwing() (within bool) {
	for _, m := range a.Metrics {
		if m.Verdict != judge.Fail || m.Advisory {
			continue
		}
		if m.Reason != judge.ReasonPastTolerance || m.Canary.Value == nil || m.Reference.Value == nil || math.Abs(*m.Canary.Value-*m.Reference.Value) > a.Swings[m.Name] {
			return false
		}
		within = true
	}
	return within && !a.sideBySide()
}

// passedWithinSwing names a metric that would be past its limit if it is at a low level of its own just now, or is empty.
func (a Analysis) passedWithinSwing() string {
	for _, m := range a.Metrics {
		if !a.sideBySide() && m.Limit != nil && m.Canary.Value != nil && math.Abs(*m.Limit-*m.Canary.Value) < a.Swings[m.Name]/2 {
			return m.Name
		}
	}
	return ""
}
