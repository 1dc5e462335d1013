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
	return fmt.Sprintf("the canary gets %s of the requests instead of %s. New pods of the old version also get too few, so clients are keeping their "+
		"connections to main. Use a router that splits by request, or make the app close connections after about a minute",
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
		return counted + "; the other requests hang, are dropped or never reach the canary"
	case c.NoControl:
		return counted + "; it cannot pass, because the other requests may be hanging. Clients that keep their " +
			"connections cause the same symptom: run a control to find out which it is"
	}
	return counted + "; it cannot pass while this continues, because the other requests may be hanging"
}
