package verify

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func standIn(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestAStoreThatFailsGivesAnErrorAndNeverAPass(t *testing.T) {
	t.Parallel()
	const series = `{"status":"success",%"data":{"resultType":"matrix","result":[{"metric":{"pod":"a"},"values":[[1741082410,"1"]]}]}}`
	for name, handler := range map[string]http.HandlerFunc{
		"it hangs up":              func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"it refuses":               answering(http.StatusUnauthorized, "who are you?\n\x1b[2J"),
		"it is a login page":       answering(http.StatusOK, "<html>Sign in</html>"),
		"its answer is empty":      answering(http.StatusOK, ""),
		"its JSON is not the API":  answering(http.StatusOK, `{"ok":true}`),
		"its answer is cut short":  answering(http.StatusOK, strings.Replace(series, "%", "", 1)[:90]),
		"its values are not known": answering(http.StatusOK, strings.NewReplacer("%", "", `"1"`, `"many"`).Replace(series)),
		"its answer is partial":    answering(http.StatusOK, strings.Replace(series, "%", `"warnings":["a store is down"],`, 1)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := &app{t: t, address: standIn(t, handler), now: second(3600)}
			r := a.past(a.template(queueMetric), "-o", "json").exits(t, 2)
			assert.Equal(t, couldNotRun, r.json(t).Verdict)
			assert.Regexp(t, `error: .*queue\{`, r.stderr)
			assert.NotContains(t, r.stderr, "\x1b")
		})
	}
}

func TestAStoreThatIsDownIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	a := &app{t: t, address: strings.Replace(server.URL, "//", "//me:secret@", 1), now: second(3600)}
	r := a.past(a.template(queueMetric)).exits(t, 2)
	assert.Contains(t, r.stderr, server.Listener.Addr().String())
	assert.NotContains(t, r.stderr+r.stdout, "secret")
}

func TestALiveAnalysisSoonGivesUpOnAStoreThatNeverAnswered(t *testing.T) {
	t.Parallel()
	a := &app{t: t, address: standIn(t, http.NotFound)}
	a.live(a.template(queueMetric)).exits(t, 2)
	assert.Equal(t, second(10), a.now)
}

func TestADeadlineThatIsGivenCoversAStoreThatIsDownAtTheStart(t *testing.T) {
	t.Parallel()
	a := &app{t: t, address: standIn(t, http.NotFound)}
	a.live(a.template(queueMetric), "--no-data-deadline", "2m").exits(t, 2)
	assert.WithinRange(t, a.now, second(120), second(180))
}

func TestAStoreThatIsSlowRunsIntoTheTimeout(t *testing.T) {
	t.Parallel()
	a := &app{t: t, now: second(3600), address: standIn(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})}
	assert.Equal(t, reasonTimedOut, a.past(a.template(queueMetric), "--timeout", "200ms", "-o", "json").exits(t, 124).json(t).Reason)
}

func disturbedScenarios() scenarios {
	outage := func(t *testing.T, a *app, from, until float64) {
		a.serve(everyone, 0)
		target, err := url.Parse(a.address)
		require.NoError(t, err)
		down := make(chan bool, 1)
		down <- false
		a.onSleep = func() { <-down; down <- a.now.After(second(from)) && a.now.Before(second(until)) }
		a.address = standIn(t, func(w http.ResponseWriter, r *http.Request) {
			isDown := <-down
			if down <- isDown; isDown {
				http.NotFound(w, r)
			} else {
				httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			}
		})
	}
	return scenarios{
		"outlasts an outage of the store": func(t *testing.T, a *app) {
			outage(t, a, 50, 200)
			assert.Contains(t, a.live(a.template(errorsMetric)).exits(t, 0).stderr, "noData: ")
			assert.True(t, a.now.After(second(200)))
		},
		"ends in an error if the store stays down": func(t *testing.T, a *app) {
			outage(t, a, 50, 9999)
			a.live(a.template(errorsMetric)).exits(t, 2)
			assert.WithinRange(t, a.now, second(300), second(310))
		},
		"reports an interruption, and does not pass": func(t *testing.T, a *app) {
			a.serve(everyone, 0)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			a.now, a.onSleep = second(0), func() {
				if a.now.After(second(60)) {
					interrupt()
				}
			}
			o := a.haldane(ctx, a.flags(a.template(errorsMetric), "-o", "json")...).exits(t, 2).json(t)
			assert.Equal(t, reasonInterrupted, o.Reason)
			assert.Len(t, o.Metrics, 1)
		},
	}
}

func TestBadInputIsRefusedBeforeAnyQuery(t *testing.T) {
	t.Parallel()
	a := &app{t: t, now: second(3600), address: standIn(t, func(http.ResponseWriter, *http.Request) { t.Error("a query was sent") })}
	good := a.template(queueMetric)
	for want, args := range map[string][]string{
		`no file "htp", and no built-in`:           {"htp"},
		"not valid YAML":                           {a.file("t.yaml", "a: [")},
		"contains no AnalysisTemplate":             {a.file("t.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: AnalysisTemplate\nmetadata: {name: a}")},
		"did you mean tolerance?":                  {a.template(strings.Replace(queueMetric, "tolerance", "tolerancy", 1))},
		"must be a plain selector":                 {a.template(strings.Replace(errorsMetric, "total: http_requests_total", "total: 'rate(x[1m])'", 1))},
		`also has a metric named "queue"`:          {good, "--template", good},
		"did you mean quantile?":                   {"http", "--arg", "quantil=0.9"},
		"arguments are not valid for":              {"http", "--arg", "quantile=95"},
		"write NAME=VALUE":                         {"http", "--arg", "quantile"},
		"--canary is required":                     {good, "--canary", ""},
		"--control is required":                    {good, "--control", ""},
		"--canary: not label matchers":             {good, "--canary", "canary"},
		"--control: no matchers":                   {good, "--control", "{}"},
		"select the same series":                   {good, "--control", "group=canary"},
		"$(HOME) was not expanded":                 {good, "--canary", `group="$(HOME)"`},
		"is not a time: write one with its zone":   {good, "--from", "2025-03-04T10:00:00"},
		"is not after --from":                      {good, "--to", rfc3339(second(-1))},
		"is in the future":                         {good, "--from", rfc3339(second(7200)), "--to", ""},
		"longer than the limit of 30 days":         {good, "--from", "31d"},
		"the old version would be judged":          {good, "--released-at", "now"},
		`there is no format "xml"`:                 {good, "-o", "xml"},
		"write FORMAT=FILE":                        {good, "--report", "out.xml"},
		"no such file or directory":                {good, "--report", "json=" + filepath.Join(t.TempDir(), "no", "out.json")},
		"set --prometheus URL":                     {good, "--prometheus", ""},
		`unexpected argument "group=b"; put match`: {good, "group=b"},
	} {
		r := a.past(args[0], args[1:]...).exits(t, 2)
		assert.Contains(t, r.stderr, want)
		assert.Empty(t, r.stdout)
	}
}
