package template

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
)

const healthy = `template: http
args: {minDuration: 1m, maxDuration: 3m}
series:
  http_requests_total{code="200"}: 2000
  http-latency: 2000@40ms
tests:
- name: a
`

func TestTheExamplesPass(t *testing.T) {
	got := run(t, "test", "../../../examples/template-tests")
	assert.Zero(t, got.code, got.stdout+got.stderr)
	assert.Contains(t, got.stdout, "9 passed, 0 failed")
}

func TestTheTestsInTheHelpAndTheManualPass(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/template-tools.md")
	require.NoError(t, err)
	for _, text := range []string{
		regexp.MustCompile(`(?s)\n(  template:.*?)\n\nIt exits`).FindStringSubmatch(testCommand().Long)[1],
		regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1],
	} {
		got := run(t, "test", write(t, "test.yaml", text))
		assert.Zero(t, got.code, got.stdout+got.stderr)
	}
}

func TestEachKindOfExpectationCanFail(t *testing.T) {
	for expect, want := range map[string]string{
		"fail":                               "the verdict is pass, not fail",
		"{verdict: pass, reason: OverLimit}": "the reason is WithinTolerance, not OverLimit",
		"{verdict: pass, metrics: {http-latency: noData}}": "the verdict of http-latency is pass, not noData",
		"{verdict: pass, by: 15s}":                         "which is more than 15s",
		"{verdict: pass, notBefore: 1h}":                   "which is less than 1h",
	} {
		got := run(t, "test", write(t, "t.yaml", healthy+"  expect: "+expect))
		assert.Equal(t, 1, got.code, expect)
		assert.Regexp(t, `t\.yaml:7: .*`+want, got.stdout)
	}
}

func TestSeriesReachTheJudge(t *testing.T) {
	for name, test := range map[string]string{
		"a part of a ratio by its name": "canary: {http-errors.bad: 200}, expect: fail",
		"NaN":                           "canary: {http-errors.total: NaN}, expect: {verdict: noData, reason: NaN}",
		"series that stop":              "canary: {http-latency: 2000@40ms _}, expect: noData",
		"no traffic":                    `series: {'http_requests_total{code="200"}': 0, http-latency: 0@1s}, expect: {verdict: inconclusive, reason: NoTraffic}`,
		"too little traffic":            `series: {'http_requests_total{code="200"}': 0.5, http-latency: 1@40ms}, expect: inconclusive`,
		"no control":                    "pods: {control: 0}, canary: {http-latency: 2000@200ms}, expect: fail",
		"a test's own arguments":        "args: {latencyRelative: 300%}, canary: {http-latency: 2000@60ms}, expect: pass",
		"buckets of its own":            "buckets: {http-latency: []}, canary: {http-latency: 1800@20ms+200@200ms}, expect: pass",
		"which would have shown a tail": "canary: {http-latency: 1800@20ms+200@200ms}, expect: fail",
		"not yet decided":               "for: 30s, expect: undecided",
		"a histogram's own count": `series: {'http_requests_total{code="200"}': _, 'http_server_request_duration_seconds{http_response_status_code="200"}': 2000@40ms},
    canary: {'http_server_request_duration_seconds{http_response_status_code="500"}': 200@40ms}, expect: {verdict: fail, metrics: {http-errors: fail}}`,
	} {
		got := run(t, "test", write(t, "t.yaml", fmt.Sprintf("%s  <<: {%s}", healthy, test)))
		assert.Zero(t, got.code, "%s\n%s%s", name, got.stdout, got.stderr)
	}
}

func TestAMisspeltLabelInTheTemplateIsFoundOut(t *testing.T) {
	got := run(t, "test", write(t, "t.yaml", healthy+"  args: {statusLabel: status}\n  expect: pass"))
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, "the verdict is noData")
}

func TestBadFilesNameTheLineAndTheField(t *testing.T) {
	for more, want := range map[string]string{
		"":                                   "t.yaml:7: tests[0].expect: must be pass, fail",
		"  expcet: pass":                     "t.yaml:8: tests[0].expcet: is an unknown field",
		"  expect: {verdict: pass, by: 3}":   "t.yaml:8: tests[0].expect.by: not a duration",
		"  expect: {metrics: {cpu: pass}}":   "tests[0].expect.metrics.cpu: the template has no metric",
		"  canary: {latency: 1}":             "t.yaml:8: tests[0].canary.latency: no metric reads this",
		"  canary: {http-latency: 40ms}":     "is a histogram",
		"  canary: {http-errors.bad: 5%}":    "is a counter",
		"  canary: {http-errors.bad: [1]}":   "is a list; write a single value",
		"  canary: {http-errors.bad: 0+5x9}": "not running totals: write 5x9",
		"  canary-4: {http-errors.bad: 1}":   "tests[0].canary-4: is an unknown field",
		"  pods: {control: 0, main: 0}":      "nothing to be compared with",
		"  pods: {canary: 1000}":             "must be a whole number from 1 to 100",
		"  for: 30d":                         "more than 20000 scrapes",
		"  args: {minDuraton: 1m}":           "did you mean minDuration?",
		"  buckets: {http-latency: [2, 1]}":  "tests[0].buckets.http-latency[1]: must be a bound",
		"  name: b":                          "t.yaml:8: tests[0].name: is a duplicate field",
		"- name: a":                          "t.yaml:8: tests[1].name: is used twice",
		"\texpect: pass":                     "is not valid YAML",
		"---\ntemplate: none.yaml":           "t.yaml:9: template: there is no file",
	} {
		got := run(t, "test", write(t, "t.yaml", healthy+more))
		assert.Equal(t, 2, got.code, more)
		assert.Contains(t, got.stderr, want, more)
		assert.Empty(t, got.stdout, more)
	}
}

func TestRunningNoTestIsNoSuccess(t *testing.T) {
	for _, args := range [][]string{
		{"test"}, {"tset", "x.yaml"}, {"test", "absent.yaml"}, {"test", write(t, "empty.yaml", "# nothing\n")},
		{"test", "../../../examples/template-tests/checkout.yaml"}, {"test", "../../../examples/template-tests", "--run", "no such test"},
	} {
		assert.Equal(t, 2, run(t, args...).code, args)
	}
}

func TestAFileFromWindowsGivesTheSameReport(t *testing.T) {
	var reports [2]testReport
	for i, text := range []string{healthy + "  expect: pass\n", "\ufeff---\r\n" + strings.ReplaceAll(healthy, "\n", "\r\n") + "  expect: pass\r\n---\r\n"} {
		got := run(t, "test", write(t, "t.yaml", text), "-o", "json")
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &reports[i]), got.stderr)
	}
	assert.Equal(t, 1, reports[0].Passed)
	assert.Equal(t, reports[0].Tests[0].Result, reports[1].Tests[0].Result)
}

func TestListAndShow(t *testing.T) {
	list := run(t, "list").stdout
	for _, name := range template.BuiltInNames() {
		assert.Regexp(t, `(?m)^`+name+` +`+name+`-\w+.*  [A-Z]\w* `, list)
		templates, faults := template.FromManifests(config.Load([]string{"-"}, strings.NewReader(run(t, "show", name).stdout), false))
		assert.Empty(t, faults)
		assert.Len(t, templates, 1)
	}
	assert.Contains(t, run(t, "show", "htp").stderr, "name one of the built-in templates: grpc, http")
}
