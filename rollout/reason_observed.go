package rollout

// The reasons of an observed Canary, and of its releases.
const (
	ReasonObserving      Reason = "Observing"
	ReasonJudging        Reason = "Judging"
	ReasonWouldPromote   Reason = "WouldPromote"
	ReasonWouldRollBack  Reason = "WouldRollBack"
	ReasonUndecided      Reason = "Undecided"
	ReasonCutShort       Reason = "CutShort"
	ReasonNotJudged      Reason = "NotJudged"
	ReasonLoadChanged    Reason = "LoadChanged"
	ReasonUnsteadyMetric Reason = "UnsteadyMetric"
	ReasonNothingToJudge Reason = "NothingToJudge"
	ReasonModeChanged    Reason = "ModeChanged"
	ReasonObserveOnly    Reason = "ObserveOnly"
	ReasonUnchecked      Reason = "Unchecked"
)
