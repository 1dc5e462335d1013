package verify

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
)

func shareScenarios() scenarios {
	losing := func(a *app) {
		a.write("control main", "http_requests_total", perSecond(100), "code=200", "route=/a")
		a.write("canary", "http_requests_total", perSecond(60), "code=200", "route=/a")
	}
	return scenarios{
		"a canary that loses requests fails, and so does its recording": func(t *testing.T, a *app) {
			losing(a)
			file := a.file("recording.json", "")
			o := a.past(a.template(errorsMetric), "--main", `group="main"`, "--shares", "canary=1, control=1,main=1", "-o", "json", "--report", "recording="+file).exits(t, 1).json(t)
			assert.Equal(t, judge.ReasonRequestsMissing, o.Reason)
			var recording judge.Recording
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &recording))
			replayed, err := replay.Replay(&recording)
			require.NoError(t, err)
			assert.Equal(t, []any{o.Summary, o.Steps, o.Traffic}, []any{replayed.Summary, replayed.Steps, replayed.Traffic})
		},
		"one that was meant to get fewer passes, and each report has the shares": func(t *testing.T, a *app) {
			losing(a)
			for _, format := range []string{"text", "markdown", "junit", "html"} {
				r := a.past(a.template(errorsMetric), "--shares", "canary=6%,control=10%,main=84%", "-o", format).exits(t, 0)
				assert.Contains(t, r.stdout, "canary 37.5% (expected 37.5%), control 62.5% (expected 62.5%)", format)
			}
		},
		"with no shares it passes, with a warning": func(t *testing.T, a *app) {
			losing(a)
			r := a.past(a.template(errorsMetric)).exits(t, 0)
			assert.Contains(t, r.stdout, "canary 37.5%, control 62.5%")
			assert.Contains(t, r.stdout, "each canary pod completed 40% fewer requests than each old pod")
		},
		"each report has a mean, a limit alone and a metric of no pod": func(t *testing.T, a *app) {
			a.write(everyone, "job_seconds_count", perSecond(100))
			a.write(everyone, "job_seconds_sum", perSecond(25))
			a.write(everyone, "queue", steady(7))
			a.write("broker", "lag", steady(40))
			template := a.template(`
  - {name: jobs, histogram: {series: job_seconds, quantile: 0.95}, tolerance: {relative: 20%}}
  - {name: queue, gauge: {query: queue}, limit: 10}
  - {name: lag, shared: true, gauge: {query: 'max(lag{namespace="` + a.namespace + `"})'}, limit: 100}`)
			for _, format := range []string{"text", "markdown", "junit", "json", "html"} {
				r := a.past(template, "-o", format).exits(t, 0)
				assert.Contains(t, r.stdout, "mean 250 ms vs 250 ms", format)
				assert.NotRegexp(t, `p95|no data|NaN`, r.stdout, format)
			}
		},
		"bad shares are refused": func(t *testing.T, a *app) {
			for shares, want := range map[string]string{
				"1,1":                            `"1" is not GROUP=WEIGHT`,
				"canary=1,control=1,":            `"" is not GROUP=WEIGHT`,
				"canary=one,control=1":           `"one", is not a number`,
				"canary=1,stable=1":              `no group "stable"`,
				"canary=1,control=1,canary=2":    "given twice",
				"canary=-1,control=1":            "weight of canary, -1, is out of range",
				"canary=NaN,control=1":           "out of range",
				"canary=1,control=Inf":           "out of range",
				"canary=5%,control=0.05":         "only some weights are percentages",
				"canary=1,main=9":                "control has no weight",
				"canary=0,control=1":             "the canary's weight is 0",
				"canary=1,control=0,main=100000": "nothing to compare the canary with",
			} {
				r := a.past(a.template(errorsMetric), "--shares", shares).exits(t, 2)
				assert.Contains(t, r.stderr, "--shares: ")
				assert.Contains(t, r.stderr, want)
			}
			assert.Contains(t, a.past(a.template(errorsMetric), "--shares", "canary=1,control=1", "--released-at", "auto").exits(t, 2).stderr, "remove one of the two flags")
		},
	}
}
