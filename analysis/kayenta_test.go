package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
)

func TestATemplateChoosesKayentasJudge(t *testing.T) {
	for share, want := range map[float64]judge.Verdict{0.001: judge.Pass, 0.3: judge.Fail} {
		run := start(t, (&store{}).serveAll(2000, 10, share), request(t, "judge: kayenta\n"+tenSeconds+errorsMetric))
		result := run.Advance(t.Context(), second(1900)).Result
		assert.Equal(t, want, result.Verdict)
		assert.Contains(t, result.Metrics[0].Sentence, "Kayenta classifies it as")

		replayed, err := replay.Replay(new(run.Recording()))
		require.NoError(t, err)
		assert.Equal(t, result.Metrics, replayed.Metrics)
	}
}
