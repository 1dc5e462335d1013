package verify

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
)

func readJUnit(t *testing.T, text string) junitSuite {
	var suites junitSuites
	require.NoError(t, xml.Unmarshal([]byte(text), &suites))
	assert.Equal(t, suites.Suite.junitCounts, suites.junitCounts)
	assert.Len(t, suites.Suite.Cases, suites.Tests)
	return suites.Suite
}

func reportScenarios() scenarios {
	return scenarios{
		"one run writes every format": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			a.write("control", "queue", steady(1))
			a.write("canary", "queue", steady(9))
			dir, flags := t.TempDir(), []string{"-o", "json"}
			for _, name := range []string{"text", "yaml", "junit", "markdown", "html", "recording"} {
				flags = append(flags, "--report", name+"="+filepath.Join(dir, name))
			}
			o := a.past(a.template(errorsMetric+queueMetric), flags...).exits(t, 1).json(t)
			read := func(name string) string {
				content, err := os.ReadFile(filepath.Join(dir, name))
				require.NoError(t, err)
				return string(content)
			}
			assert.Regexp(t, `^FAIL \(PastTolerance\): queue: 9 vs 1`, read("text"))
			assert.Contains(t, read("yaml"), "\nverdict: fail\n")
			assert.Regexp(t, `(?s)^### Canary analysis: fail\n.*\n\| queue \| fail \| 9 vs 1`, read("markdown"))
			assert.Regexp(t, `(?s)>Fail: the canary is worse<.*<h3>queue</h3>.*class="line canary" d="M.*verdict: fail at .*<h3>errors</h3>`, read("html"))
			assert.NotRegexp(t, `<script|src=|url\(|href="[^#d]`, read("html"), "it needs nothing else")
			suite := readJUnit(t, read("junit"))
			assert.Equal(t, []int{3, 2, 0}, []int{suite.Tests, suite.Failures, suite.Errors})

			var replayed []judge.Result
			for r, err := range replay.Read(strings.NewReader(read("recording"))) {
				require.NoError(t, err)
				result, err := replay.Replay(r)
				require.NoError(t, err)
				replayed = append(replayed, result)
			}
			require.Len(t, replayed, 1)
			assert.Equal(t, o.Metrics, replayed[0].Metrics)
		},
		"JUnit is green only for a pass, whatever an advisory metric says": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			a.write("control", "queue", steady(1))
			a.write("canary", "queue", steady(9))
			template := a.template(errorsMetric + queueMetric + "\n    advisory: true")
			suite := readJUnit(t, a.past(template, "-o", "junit").exits(t, 0).stdout)
			assert.Equal(t, []int{0, 0, 1}, []int{suite.Failures, suite.Errors, suite.Skipped})

			suite = readJUnit(t, a.past(template, "-o", "junit", "--to", rfc3339(second(60))).exits(t, 3).stdout)
			require.NotNil(t, suite.Cases[0].Error)
			assert.Equal(t, "MinDuration", suite.Cases[0].Error.Type)
		},
		"a metric's name stays text in every format": func(t *testing.T, a *app) {
			a.write(everyone, "queue", steady(1))
			a.stdin = "{apiVersion: haldane.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: a}, spec: {metrics: " +
				`[{name: "a|<b>@c\n[d](e)\e[2J", gauge: {query: queue}, tolerance: {relative: 50%}}]}}`
			assert.Contains(t, a.past("-").exits(t, 0).stdout, "a|<b>@c [d](e) [2J: 1 vs 1")
			assert.Contains(t, a.past("-", "-o", "markdown").stdout, `| a\|\<b\>\@c \[d\](e) \[2J | pass |`)
			assert.Contains(t, a.past("-", "-o", "html").stdout, "<h3>a|&lt;b&gt;@c")
			assert.Contains(t, readJUnit(t, a.past("-", "-o", "junit").stdout).Cases[1].Name, "a|<b>@c\n")
		},
	}
}
