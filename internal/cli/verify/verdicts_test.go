package verify

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
)

func noEvidenceScenarios() scenarios {
	canaryGives := func(value float64, reason judge.Reason) func(*testing.T, *app) {
		return func(t *testing.T, a *app) {
			a.write("control", "queue", steady(1))
			if reason != judge.ReasonMissing {
				a.write("canary", "queue", steady(value))
			}
			o := a.past(a.template(queueMetric), "-o", "json").exits(t, 3).json(t)
			assert.Equal(t, []any{inconclusive, judge.NoData, reason}, []any{o.Verdict, o.State, o.Reason})
			sent := `queue{group=~"canary|control",namespace="` + a.namespace + `"}[`
			assert.Contains(t, strings.Join(o.Queries, " "), sent)
			assert.Contains(t, o.Summary, sent)
		}
	}
	return scenarios{
		"a query that gives nothing is named and shown": canaryGives(0, judge.ReasonMissing),
		"a query that gives NaN is named and shown":     canaryGives(math.NaN(), judge.ReasonNaN),
		"a query that gives Inf is named and shown":     canaryGives(math.Inf(1), judge.ReasonInf),
		"a query that Prometheus cannot run is an error, and shown": func(t *testing.T, a *app) {
			a.write(everyone, "queue", steady(1), "name=a")
			a.write(everyone, "queue", steady(1), "name=b")
			r := a.past(a.template(strings.Replace(queueMetric, "query: queue", "query: queue / on() queue", 1)), "-o", "json").exits(t, 2)
			o := r.json(t)
			assert.Equal(t, []any{couldNotRun, judge.ReasonQueryFailed}, []any{o.Verdict, o.Reason})
			assert.Contains(t, o.Summary, "/ on (pod) queue{")
			assert.Contains(t, r.stderr, "error: ")
		},
		"no traffic is inconclusive, with how much it would take": func(t *testing.T, a *app) {
			a.write(everyone, "http_requests_total", steady(0), "code=200")
			assert.Regexp(t, `INCONCLUSIVE \(NoTraffic\).*would take about [\d,]+ requests`, a.past(a.template(errorsMetric)).exits(t, 3).stdout)
		},
		"two requests are inconclusive, with how much it would take": func(t *testing.T, a *app) {
			a.serve("control", 0)
			a.write("canary", "http_requests_total", steady(0), "code=200")
			a.write("canary", "http_requests_total", func(at float64) float64 {
				if at > 100 && math.Mod(at, 10) < 2 { // two of the three pods
					return 1
				}
				return 0
			}, "code=204")
			o := a.live(a.template(errorsMetric), "-o", "json").exits(t, 3).json(t)
			assert.InDelta(t, 2, o.Requests, 0)
			assert.Regexp(t, `would take about [\d,]+ requests`, o.Summary)
			assert.Equal(t, second(300), o.To)
		},
		"a template with no metric is refused": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			assert.Regexp(t, `template.yaml:7.*spec.metrics.*add a ratio`, a.past(a.template(" []")).exits(t, 2).stderr)
		},
		"a metric that does not exist is named": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			r := a.past(a.template(errorsMetric+strings.Replace(queueMetric, "query: queue", "query: qeueu", 1))).exits(t, 3)
			assert.Contains(t, r.stdout, "no metric named qeueu")
		},
		"a counter of errors that does not exist is named": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			r := a.past(a.template(strings.Replace(errorsMetric, "http_", "htpp_", 1))).exits(t, 3)
			assert.Contains(t, r.stdout, "no metric named htpp_requests_total")
		},
		"matchers that select nothing end a live analysis at the deadline for data": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			r := a.live(a.template(errorsMetric), "--canary", `group="canry"`, "--no-data-deadline", "1m").exits(t, 3)
			assert.Contains(t, r.stdout, `group="canry"`)
			assert.WithinRange(t, a.now, second(60), second(150))
		},
		"a control that takes in the canary is an error": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			r := a.past(a.template(errorsMetric), "--control", `job="shop"`).exits(t, 2)
			assert.Contains(t, r.stderr, "compared with itself")
		},
		"a window shorter than minDuration says so": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			assert.Contains(t, a.past(a.template(errorsMetric), "--to", rfc3339(second(90))).exits(t, 3).stdout, "1m30s is shorter than minDuration, 2m")
			assert.Contains(t, a.past(a.template(errorsMetric), "--to", rfc3339(second(5))).exits(t, 3).stdout, "shorter than one step")
		},
		"a canary that appears late is still watched for minDuration": func(t *testing.T, a *app) {
			a.serve("control", 0)
			a.from = 200
			a.serve("canary", 0)
			assert.Contains(t, a.past(a.template(errorsMetric)).exits(t, 3).stdout, "appeared only 1m40s before")
			a.past(a.template(errorsMetric), "--to", rfc3339(second(320))).exits(t, 0)
		},
		"a canary that goes dark before the window's end does not pass": func(t *testing.T, a *app) {
			a.serve("control", 0)
			a.until = 200
			a.serve("canary", 0)
			assert.Contains(t, a.past(a.template(errorsMetric)).exits(t, 3).stdout, "within its tolerance at 2025-03-04T10:02:00Z")
		},
	}
}

func verdictScenarios() scenarios {
	return scenarios{
		"a healthy canary passes live at minDuration, with progress on standard error": func(t *testing.T, a *app) {
			a.serve(everyone, 0.1)
			r := a.live(a.template(errorsMetric), "-o", "json").exits(t, 0)
			assert.Equal(t, second(120), r.json(t).To)
			assert.Regexp(t, `(?s)^judging {group="canary"} vs {group="control"} with shop.*1m\d*s? +undecided: `, r.stderr)
		},
		"a broken canary fails live before minDuration": func(t *testing.T, a *app) {
			a.serve("control", 0.1)
			a.serve("canary", 20)
			assert.Less(t, a.live(a.template(errorsMetric), "-o", "json").exits(t, 1).json(t).To, second(120))
		},
		"a window is judged to its end, whether it is past or yet to come": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			a.write("canary", "http_requests_total", rateSince(180, 20), "code=503")
			a.past(a.template(errorsMetric)).exits(t, 1)
			a.live(a.template(errorsMetric), "--to", rfc3339(second(300))).exits(t, 1)
			a.live(a.template(errorsMetric)).exits(t, 0)
		},
		"a window can be given as how long ago": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			a.now = second(300)
			o := a.past(a.template(errorsMetric), "--from", "4m", "--to", "now", "-o", "json").exits(t, 0).json(t)
			assert.Equal(t, []any{second(60), second(300)}, []any{o.From, o.To})
		},
		"errors that only the canary has a series of fail it": func(t *testing.T, a *app) {
			a.write(everyone, "http_requests_total", perSecond(100), "code=200")
			a.write("canary", "http_requests_total", perSecond(5), "code=500")
			o := a.past(a.template(errorsMetric), "-o", "json").exits(t, 1).json(t)
			assert.Zero(t, *o.Metrics[0].Reference.Value)
		},
		"a gauge of 100 at seven points in ten, against 1, fails": func(t *testing.T, a *app) {
			a.write("control", "queue", steady(1))
			a.write("canary", "queue", func(at float64) float64 {
				return [...]float64{100, 1, 100, 100, 1, 100, 100, 1, 100, 100}[int(at+100)/10%10]
			})
			a.past(a.template(queueMetric), "--to", rfc3339(second(100))).exits(t, 1)
		},
		"all of a query's several series are used, and shown": func(t *testing.T, a *app) {
			a.write(everyone, "queue", steady(10), "name=a")
			a.write("control", "queue", steady(10), "name=b")
			a.write("canary", "queue", steady(90), "name=b")
			r := a.past(a.template(queueMetric)).exits(t, 1)
			assert.Contains(t, r.stdout, "50 vs 10")
			assert.Contains(t, r.stdout, `{name="a"} is 10, {name="b"} is 90`)
		},
		"a metric 20% worse passes under a tolerance of 50%, which is named": func(t *testing.T, a *app) {
			a.write("control", "queue", steady(100))
			a.write("canary", "queue", steady(120))
			assert.Contains(t, a.past(a.template(queueMetric)).exits(t, 0).stdout, "within the limit of 150 (50% relative)")
		},
		"main stands in for a control": func(t *testing.T, a *app) {
			a.serve("canary main", 0)
			o := a.past(a.template(errorsMetric), "--control", "", "--main", "group=main", "-o", "json").exits(t, 0).json(t)
			assert.Equal(t, "main", o.Metrics[0].ComparedWith)
		},
		"every one of several templates must pass": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			a.write("control", "queue", steady(1))
			a.write("canary", "queue", steady(9))
			a.past(a.template(errorsMetric), "--template", a.template(queueMetric)).exits(t, 1)
		},
		"an argument matches only itself": func(t *testing.T, a *app) {
			const odd = `a"} or queue{name=~".*\`
			a.write(everyone, "queue", steady(1), "name="+odd)
			a.write("control", "queue", steady(1), "name=other")
			a.write("canary", "queue", steady(99), "name=other")
			template := a.template(strings.Replace(queueMetric, "query: queue", `query: 'queue{name=~"$(name)"}'`, 1) + "\n  args: [{name: name}]")
			a.past(template, "--arg", "name="+odd).exits(t, 0)
			a.past(template, "--arg", "name=other").exits(t, 1)
			a.past(template, "--arg", "name=.*").exits(t, 3)
		},
	}
}
