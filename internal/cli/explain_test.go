package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
	"github.com/haldane-dev/haldane/rollout/record"
)

func TestExplain(t *testing.T) {
	scenes := promotion()
	promoted := staging(t, scenes[len(scenes)-1])
	golden(t, "explain",
		staging(t, rolledBack()).run("explain shop"),
		staging(t, judging()).run("explain shop"),
		promoted.run("explain --rollout shop-2 --phase canary-50"),
		staging(t, scenes[1]).run("explain shop"),
		staging(t, atRest()).run("explain shop"),
		promoted.run("explain"),
		promoted.run("explain shop --phase stable"),
		promoted.run("explain --rollout shop-9"),
		promoted.run("explain shop --recording -"),
	)
}

// writeTraffic gives three pods 300 requests a second each, of which this share fails.
func writeTraffic(t *testing.T, address, replicaSet string, failing float64) {
	for pod := range 3 {
		for name, share := range map[string]float64{"requests_total": 1, "errors_total": failing} {
			series := backfill.Series{Labels: map[string]string{"__name__": name, "namespace": "prod", "pod": fmt.Sprintf("%s-%05d", replicaSet, pod), "job": "pods"}}
			for at := range 200 {
				series.Points = append(series.Points, backfill.Point{Time: second(at).Add(300 * time.Millisecond), Value: math.Floor(300 * share * float64(at))})
			}
			backfill.Write(t, address, series)
		}
	}
}

func TestAnExportedRecordingReplaysToTheSameVerdict(t *testing.T) {
	address := backfill.Start(t)
	for replicaSet, failing := range map[string]float64{"shop-1": 0.002, "shop-control-1": 0.002, "shop-canary-pass": 0.002, "shop-canary-fail": 0.1} {
		writeTraffic(t, address, replicaSet, failing)
	}
	provider, err := prometheus.New(providers.Endpoint{Address: address})
	require.NoError(t, err)
	comparing := func(canary string) scene {
		return judging().then(20, func(s *scene) {
			s.rollout.Status.Phases[0].ReplicaSets = v1alpha1.ReplicaSets{Canary: canary, Control: "shop-control-1", Main: []string{"shop-1"}}
		})
	}
	for _, verdict := range []judge.Verdict{judge.Pass, judge.Fail} {
		t.Run(string(verdict), func(t *testing.T) {
			s := comparing("shop-canary-" + string(verdict))
			run, err := analysis.New(provider, record.Request(s.rollout, 0))
			require.NoError(t, err)
			// The daemon looks again and again, at times that Kubernetes stores to the second.
			var live judge.Result
			for at := 20; at <= 120; at += 20 {
				live = run.Advance(t.Context(), second(at).Add(900*time.Millisecond)).Result
			}
			require.Equal(t, verdict, live.Verdict, live.Summary)

			th, file := staging(t, s.then(120, rolloutRecord(0, live))), filepath.Join(t.TempDir(), "shop.json")
			export := th.run("explain shop --prometheus " + address + " --recording " + file)
			require.Zero(t, export.code, export)
			assert.NotContains(t, export.stderr, "warning")

			var replayed struct {
				Verdict judge.Verdict
				Metrics []judge.MetricResult
			}
			require.NoError(t, json.Unmarshal([]byte(th.run("replay -o json "+file).stdout), &replayed))
			assert.Equal(t, verdict, replayed.Verdict)
			assert.Equal(t, live.Metrics, replayed.Metrics)

			page := th.run("explain shop --html - --prometheus " + address)
			assert.Empty(t, page.stderr)
			assert.Contains(t, page.stdout, fmt.Sprintf("verdict: %s at ", verdict))
		})
	}
	t.Run("samples that are gone", func(t *testing.T) {
		got := staging(t, comparing("shop-canary-gone").then(120, found(0, judge.Pass))).run("explain shop --recording - --prometheus " + address)
		assert.Contains(t, got.stderr, "warning: the daemon's verdict was pass")
	})
	t.Run("a page falls back on the stored evidence", func(t *testing.T) {
		for flags, why := range map[string]string{"": "specify the metrics store", "--prometheus " + address: "does not have the samples", "--prometheus " + address + "/wrong": "could not be read"} {
			got := staging(t, comparing("shop-canary-gone").then(120, found(0, judge.Pass))).run("explain shop --html - " + flags)
			assert.Zero(t, got.code)
			assert.Contains(t, got.stderr, why)
			assert.Regexp(t, "(?s)"+why+`.*0\.4% vs 0\.2%.*class="gauge"`, got.stdout)
			assert.NotContains(t, got.stdout, `class="chart"`)
		}
	})
	t.Run("not a metrics store", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "shop.json")
		got := staging(t, comparing("shop-canary-pass").then(120, found(0, judge.Pass))).run("explain shop --recording " + file + " --prometheus " + address + "/wrong")
		assert.Equal(t, exitCouldNotRun, got.code)
		assert.NoFileExists(t, file)
	})
}
