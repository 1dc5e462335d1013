package judge

import (
	"fmt"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
	"github.com/haldane-dev/haldane/judge/internal/words"
)

func (j *sequential) trafficResult() Traffic {
	if j.counted == nil {
		return Traffic{}
	}
	count := j.counted.count
	n := count.Measured
	t := Traffic{
		Finding: TrafficUnknown, Intended: j.shares, Measured: Shares{n[0], n[1], n[2]}.Fractions(),
		Requests: roundTo(n[0]+n[1]+n[2], 1),
	}
	switch count.Flow {
	case evidence.FlowUnknown:
	case evidence.FlowAsIntended:
		t.Finding = TrafficAsIntended
	case evidence.FlowKept:
		t.Finding, t.Sentence = TrafficKeptConnections, keptSentence(t)
	case evidence.FlowShort, evidence.FlowMissing:
		t.Finding, t.Sentence = TrafficCanaryShort, shortSentence(count)
	}
	return t
}

func percent(share float64) string { return words.Value(words.Round(share, 2), words.Percent) }

func keptSentence(t Traffic) string {
	return fmt.Sprintf("the canary gets %s of the requests and was meant to get %s. Fresh pods of the old version are short too, so clients are keeping "+
		"their connections to main. Use a router that splits by request, or have the app close connections after a minute or so",
		percent(t.Measured.Canary), percent(t.Intended.Canary))
}

func shortSentence(c evidence.Count) string {
	where := ""
	if c.Stratum != "" {
		where = fmt.Sprintf(" for %.200s", c.Stratum)
	}
	counted := fmt.Sprintf("the canary completed %s%s, where the old version would have completed about %s",
		words.Count(c.Completed, "request"), where, words.Value(words.Round(c.Due, 2), ""))
	switch {
	case c.Flow == evidence.FlowMissing:
		return counted + "; the rest hang, are dropped or never reach it"
	case c.NoControl:
		return counted + "; no pass, since they may hang. Clients that keep their connections look the same: run a control to tell the two apart"
	}
	return counted + "; no pass while that lasts, since the rest may hang"
}
