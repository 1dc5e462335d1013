package judge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

func TestAStoppedAnalysisForecastsNoVerdict(t *testing.T) {
	const evidenceSoFar = "errors: 1% vs 1%; not yet clear whether it is within the limit of 2%"
	for _, f := range []evidence.Finding{{MoreSteps: 20}, {MoreSteps: 20, Requests: 900}, {InIncident: true}} {
		sentence := evidenceSoFar + "; " + outlook(&f, Duration(time.Minute))
		running := Result{Remaining: Duration(time.Hour), Summary: sentence, Metrics: []MetricResult{{Sentence: sentence}}}
		assert.Equal(t, Result{Summary: evidenceSoFar, Metrics: []MetricResult{{Sentence: evidenceSoFar}}}, running.Stopped())
		assert.Equal(t, sentence, running.Metrics[0].Sentence)
	}
	assert.NotContains(t, Result{Summary: "waiting for the first step"}.Stopped().Summary, "waiting")
}
