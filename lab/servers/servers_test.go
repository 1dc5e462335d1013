package servers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/verify"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
	"github.com/haldane-dev/haldane/lab/tools"
)

// Each app has a control and two pods of main, which four canaries share. Nothing is set but minDuration, since five minutes are too long.
func TestRealServersAreJudgedByTheBuiltInTemplates(t *testing.T) {
	tools.Require(t, "prometheus")
	const old = 40 // requests a second for each pod
	canaries := []struct {
		fault  Fault
		rate   float64
		code   int
		reason judge.Reason
		says   string
	}{
		{None, 100, 0, judge.ReasonWithinTolerance, ""},
		{NotFound, 20, 1, judge.ReasonPastTolerance, "client-errors"},
		{Hang, 40, 1, judge.ReasonRequestsMissing, ""},
		{Slow, 20, 1, judge.ReasonPastTolerance, "latency"},
	}
	apps := map[string]App{"http": Node(t), "spring": JVM(t)}
	var targets []string
	rates, addresses := map[string]float64{}, map[string]string{}
	for template, app := range apps {
		start := func(pod string, fault Fault, rate float64) {
			address := app.Start(t, fault)
			rates[address], addresses[template+pod] = rate, address
			targets = append(targets, fmt.Sprintf("{targets: ['%s'], labels: {namespace: %s, pod: %s}}", address, template, pod))
		}
		for _, pod := range []string{"control", "main-1", "main-2"} {
			start(pod, None, old)
		}
		for _, c := range canaries {
			start("canary-"+string(c.fault), c.fault, c.rate)
		}
	}
	prometheus := tools.Prometheus(t, "scrape_configs: [{job_name: pods, scrape_interval: 1s, static_configs: ["+strings.Join(targets, ",")+"]}]")
	awaitScrapes(t, prometheus, len(targets))
	stop := map[string]func(){}
	for address, rate := range rates {
		stop[address] = Load(t, address, rate)
	}

	var all sync.WaitGroup
	defer all.Wait()
	from := time.Now().Add(4 * time.Second).Format(time.RFC3339) // once every pod has answered some
	for template := range apps {
		for _, c := range canaries {
			all.Go(func() {
				t.Run(template+"-"+string(c.fault), func(t *testing.T) {
					defer stop[addresses[template+"canary-"+string(c.fault)]]()
					result, code := judged(t, "--template", template, "--arg", "minDuration=15s", "--prometheus", prometheus, "-n", template,
						"--canary", fmt.Sprintf(`pod="canary-%s"`, c.fault), "--control", `pod="control"`, "--main", `pod=~"main-.*"`,
						"--shares", fmt.Sprintf("canary=%g,control=%d,main=%d", c.rate, old, 2*old), "--from", from, "--timeout", "3m")
					t.Logf("after %d steps: %s", result.Steps, result.Summary)
					assert.Equal(t, []any{c.code, c.reason}, []any{code, result.Reason})
					assert.Contains(t, result.Summary, c.says)
				})
			})
		}
	}
}

func awaitScrapes(t *testing.T, prometheus string, targets int) {
	require.Eventually(t, func() bool {
		response, err := http.Get(prometheus + "/api/v1/query?query=process_start_time_seconds")
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		var answer struct{ Data struct{ Result []any } }
		return json.NewDecoder(response.Body).Decode(&answer) == nil && len(answer.Data.Result) == targets
	}, time.Minute, 200*time.Millisecond)
}

// judged runs haldane verify, and checks that its recording replays to the same result. `go test -artifacts` keeps the recording.
func judged(t *testing.T, flags ...string) (result judge.Result, code int) {
	var stdout bytes.Buffer
	file, root := filepath.Join(t.ArtifactDir(), "recording.json"), cli.New("test", verify.Command())
	root.SetArgs(append([]string{"verify", "-o", "json", "--report", "recording=" + file}, flags...))
	root.SetOut(&stdout)
	root.SetErr(t.Output())
	code = cli.Run(t.Context(), root)
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &result))

	var recording judge.Recording
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &recording))
	replayed, err := replay.Replay(&recording)
	require.NoError(t, err)
	assert.Equal(t, []any{result.Reason, result.Steps, result.Metrics}, []any{replayed.Reason, replayed.Steps, replayed.Metrics})
	return result, code
}
