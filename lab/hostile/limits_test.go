package hostile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/commands"
)

const (
	// asHaldane makes this binary the haldane command, under the cap.
	asHaldane = "HALDANE_HOSTILE_AS_COMMAND"
	memoryCap = 512 << 20
	// patience only ends a command that hangs.
	patience = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(asHaldane) == "" {
		os.Exit(m.Run())
	}
	go dieAtTheCap()
	os.Exit(cli.Run(context.Background(), commands.Root("")))
}

// dieAtTheCap watches the heap. A limit of the kernel's would count the race detector's own memory too.
func dieAtTheCap() {
	taken := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(taken); taken[0].Value.Uint64() > memoryCap {
			panic("over the cap on memory")
		}
	}
}

// haldane runs in an empty folder, where the only cluster and metrics store is a server that has nothing.
func haldane(t *testing.T, line string) *exec.Cmd {
	empty := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(empty.Close)
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, strings.Fields(strings.ReplaceAll(line, "URL", empty.URL))...)
	cmd.Dir = t.TempDir()
	kubeconfig := filepath.Join(cmd.Dir, "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}", empty.URL), 0o600))
	cmd.Env = []string{asHaldane + "=1", "HOME=" + cmd.Dir, "KUBECONFIG=" + kubeconfig, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func refuses(t *testing.T, line string, stdin io.Reader, words string) {
	cmd := haldane(t, line)
	cmd.Stdin = stdin
	said, _ := cmd.CombinedOutput()
	assert.Contains(t, []int{1, 2}, cmd.ProcessState.ExitCode())
	assert.True(t, strings.Contains(string(said), words) && !strings.Contains(string(said), "panic:"), "want %q in: %.600s", words, said)
}

// endless is a text that never ends.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestInputPastALimitIsRefusedUnderACapOnMemory(t *testing.T) {
	// A megabyte, of which a parser would make over a hundred.
	dense := filepath.Join(t.TempDir(), "dense.yaml")
	require.NoError(t, os.WriteFile(dense, []byte("a: ["+strings.Repeat("{a},", 1<<18)+"]"), 0o600))
	const groups = " --canary a=b --control a=c"
	for _, line := range []string{
		"validate FILE", "plan -f FILE", "convert FILE", "check -f FILE", "template test FILE",
		"release create -f FILE", "release create -f FILE --skaffold-file FILE", "release promote --pipeline FILE", "release status --pipeline FILE",
		"verify --prometheus URL --template FILE" + groups, "verify --template http --providers FILE" + groups,
		"template backtest --prometheus URL --pods a=b --template FILE", "serve --listen 127.0.0.1:0 --prometheus URL --template FILE",
		"console --listen 127.0.0.1:0 --providers FILE",
		"daemon --listen 127.0.0.1:0 --providers FILE", "daemon --listen 127.0.0.1:0 --notifications FILE",
	} {
		t.Run(line, func(t *testing.T) { refuses(t, strings.ReplaceAll(line, "FILE", dense), nil, "lines and items") })
	}

	template := func(args, query string) io.Reader {
		metrics := make([]string, 50)
		for i := range metrics {
			metrics[i] = fmt.Sprintf("{name: m%d, gauge: {query: %q}, tolerance: {relative: 10%%}}", i, query)
		}
		return strings.NewReader("{apiVersion: haldane.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: a}, spec: {args: [" +
			args + "], metrics: [" + strings.Join(metrics, ",") + "]}}")
	}
	aliases := "a: &a [1]\n"
	for c := 'b'; c <= 'z'; c++ {
		aliases += fmt.Sprintf("%c: &%[1]c [*%c, *%[2]c, *%[2]c]\n", c, c-1)
	}
	for words, stdin := range map[string]io.Reader{
		"larger than the limit of 16 MiB": endless('a'),
		"aliases expand past":             strings.NewReader(aliases),
		"nested deeper":                   strings.NewReader(strings.Repeat("[", 101) + "1" + strings.Repeat("]", 101)),
		"the arguments add more than":     template("{name: a, default: '"+strings.Repeat(".", 1024)+"'}", `x{a=~"`+strings.Repeat("$(a)", 300)+`"}`),
		"their repeats are expanded":      template("", `x{a=~"`+strings.Repeat("a{999}b{999}", 20)+`"}`),
	} {
		t.Run(words, func(t *testing.T) { refuses(t, "validate -", stdin, words) })
	}
	t.Run("replay", func(t *testing.T) {
		refuses(t, "replay -", strings.NewReader(`{"metrics": [`+strings.Repeat("{},", 500_000)+"{}]}"), "over the limit")
	})
	t.Run("API", apiRefuses)
}

func apiRefuses(t *testing.T) {
	server := haldane(t, "serve --listen 127.0.0.1:0 --prometheus URL")
	log, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	var first struct{ Address string }
	lines := bufio.NewReader(log)
	var draining sync.WaitGroup
	defer func() {
		_ = server.Process.Kill()
		draining.Wait()
		_ = server.Wait()
	}()
	line, _ := lines.ReadBytes('\n')
	require.NoError(t, json.Unmarshal(line, &first), "%s", line)
	draining.Go(func() { _, _ = io.Copy(io.Discard, lines) })

	status := func(path string, body io.Reader) int {
		response, err := http.Post(first.Address+path, "application/json", body)
		require.NoError(t, err, path)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	for _, path := range []string{"/v1/analyses", "/argo", "/flagger/pre-rollout", "/kayenta/canaryConfig", "/kayenta/canary"} {
		// Its length is not told beforehand.
		assert.Equal(t, http.StatusRequestEntityTooLarge, status(path, io.LimitReader(endless('a'), 1<<20+1)), path)
		assert.Equal(t, http.StatusBadRequest, status(path, strings.NewReader(`{"a":`+strings.Repeat("[", 100_000))), path)
	}
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, status("/v1/analyses?"+strings.Repeat("a", 32<<10), nil))
}
