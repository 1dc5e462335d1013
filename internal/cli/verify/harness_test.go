package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
)

const (
	errorsMetric = `
  - name: errors
    ratio: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}
    tolerance: {relative: 50%, absolute: 0.2%}`
	queueMetric = `
  - name: queue
    gauge: {query: queue}
    tolerance: {relative: 50%}`
	everyone = "canary control"
)

// second is a time in the tests' past, which begins at 10:00.
func second(n float64) time.Time {
	return time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Second)))
}

// app is one namespace in a real Prometheus, and the user who runs verify on it. The user's clock
// jumps over each wait, so that a live analysis of stored series takes no time.
type app struct {
	t         testing.TB
	address   string
	namespace string
	// Series are scraped every 10 s between these seconds.
	from, until float64
	now         time.Time
	environ     []string
	stdin       string
	// onSleep, if set, is called before each wait.
	onSleep func()
}

// scenarios are tests by name.
type scenarios map[string]func(*testing.T, *app)

// Each scenario has a namespace of its own, in one Prometheus.
func TestAgainstPrometheus(t *testing.T) {
	t.Parallel()
	address := backfill.Start(t)
	var count atomic.Int32
	for topic, all := range map[string]scenarios{
		"no evidence is never a pass": noEvidenceScenarios(), "verdicts": verdictScenarios(), "reports": reportScenarios(),
		"a disturbed live analysis": disturbedScenarios(), "built-in templates": builtInScenarios(),
		"Cloud Deploy": cloudDeployScenarios(), "examples": exampleScenarios(), "every way in agrees": agreementScenarios(),
		"shares": shareScenarios(),
	} {
		for name, scenario := range all {
			t.Run(topic+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(t, &app{t: t, address: address, namespace: fmt.Sprint("ns", count.Add(1)), from: -60, until: 420, now: second(3600)})
			})
		}
	}
}

func steady(value float64) func(float64) float64 { return func(float64) float64 { return value } }

func perSecond(rate float64) func(float64) float64 { return rateSince(-3000, rate) }

func rateSince(start, rate float64) func(float64) float64 {
	return func(at float64) float64 { return math.Floor(rate * max(at-start, 0)) }
}

// write stores a series for three pods of each group, named as those of a ReplicaSet shop-GROUP. Labels are name=value.
func (a *app) write(groups, name string, value func(at float64) float64, labels ...string) {
	var all []backfill.Series
	for group := range strings.FieldsSeq(groups) {
		for i := range 3 {
			pod := fmt.Sprintf("shop-%s-abcd%d", group, i)
			series := backfill.Series{Labels: map[string]string{"__name__": name, "namespace": a.namespace, "group": group, "pod": pod, "instance": pod, "job": "shop"}}
			for _, label := range labels {
				name, value, _ := strings.Cut(label, "=")
				series.Labels[name] = value
			}
			for at := a.from + 0.5 + float64(i); at < a.until; at += 10 {
				series.Points = append(series.Points, backfill.Point{Time: second(at), Value: value(at)})
			}
			all = append(all, series)
		}
	}
	backfill.Write(a.t, a.address, all...)
}

// serve stores 100 requests a second for each pod, with some errors.
func (a *app) serve(groups string, errorsPerSecond float64) {
	a.write(groups, "http_requests_total", perSecond(100-errorsPerSecond), "code=200")
	a.write(groups, "http_requests_total", perSecond(errorsPerSecond), "code=500")
}

// latency stores a histogram whose p95 is near 100 ms times slower. The unit is how many of its own make a second.
func (a *app) latency(groups, name string, unit, slower float64, labels ...string) {
	for _, bound := range []float64{0.08, 0.1, 0.11, 0.12, 0.15, 0.25, math.Inf(1)} {
		share := 1 - math.Pow(0.05, bound/slower/0.1)
		a.write(groups, name+"_bucket", func(at float64) float64 { return math.Floor(100 * share * (at + 3000)) },
			append([]string{fmt.Sprint("le=", bound*unit)}, labels...)...)
	}
}

func (a *app) file(name, content string) string {
	path := filepath.Join(a.t.TempDir(), name)
	require.NoError(a.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (a *app) template(metrics string) string {
	return a.file("template.yaml", "apiVersion: haldane.dev/v1alpha1\nkind: AnalysisTemplate\nmetadata: {name: shop}\n"+
		"spec:\n  minDuration: 2m\n  maxDuration: 5m\n  metrics:"+metrics+"\n")
}

type result struct {
	code           int
	stdout, stderr string
}

func execute(ctx context.Context, around surroundings, stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	root := cli.New("test", newCommand(around))
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	return result{cli.Run(ctx, root), stdout.String(), stderr.String()}
}

func (a *app) Now() time.Time { return a.now }

func (a *app) Await(ctx context.Context, until time.Time) error {
	if !until.After(a.now) {
		return ctx.Err()
	}
	if a.onSleep != nil {
		a.onSleep()
	}
	a.now = until
	return ctx.Err()
}

func (a *app) haldane(ctx context.Context, args ...string) result {
	return execute(ctx, surroundings{Clock: a, environ: func() []string { return a.environ }}, a.stdin, args...)
}

// flags compare the groups canary and control. A flag that is given again overrides these.
func (a *app) flags(template string, more ...string) []string {
	return append([]string{
		"verify", "--template", template, "--prometheus", a.address, "-n", a.namespace, "--canary", `group="canary"`, "--control", `group="control"`,
	}, more...)
}

// past judges the first five minutes.
func (a *app) past(template string, more ...string) result {
	return a.haldane(a.t.Context(), a.flags(template, append([]string{"--from", rfc3339(second(0)), "--to", rfc3339(second(300))}, more...)...)...)
}

// live starts at second zero.
func (a *app) live(template string, more ...string) result {
	a.now = second(0)
	return a.haldane(a.t.Context(), a.flags(template, more...)...)
}

func (r result) exits(t *testing.T, code int) result {
	t.Helper()
	require.Equal(t, code, r.code, "%s%s", r.stderr, r.stdout)
	return r
}

func (r result) json(t *testing.T) (o outcome) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &o), r.stdout)
	require.Equal(t, r.code, o.ExitCode)
	return o
}
