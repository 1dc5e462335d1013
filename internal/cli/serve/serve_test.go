package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/server"
)

const template = `
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: queue}
spec:
  metrics: [{name: depth, gauge: {query: queue_depth}, tolerance: {relative: 20%}}]
`

func run(ctx context.Context, stderr io.Writer, args ...string) int {
	root := cli.New("", Command())
	root.SetErr(stderr)
	root.SetArgs(append([]string{"serve", "--listen=127.0.0.1:0"}, args...))
	return cli.Run(ctx, root)
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "template.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// start returns the address that the command logs, and a function that stops it and returns its exit code.
func start(t *testing.T, args ...string) (address string, stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	log, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- run(ctx, stderr, args...)
		_ = stderr.Close()
	}()
	lines := bufio.NewReader(log)
	line, _ := lines.ReadBytes('\n')
	var first struct{ Address string }
	require.NoError(t, json.Unmarshal(line, &first), "%s", line)
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	return first.Address, func() int {
		cancel()
		return <-code
	}
}

func call(t *testing.T, method, url, body string) string {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

func TestServeKeepsAnAnalysisOfAFilesTemplateAcrossARestart(t *testing.T) {
	t.Setenv(server.TokenVariable, "")
	store := httptest.NewServer(http.NotFoundHandler())
	defer store.Close()
	args := []string{"--prometheus=" + store.URL, "--data=" + filepath.Join(t.TempDir(), "new", "folder")}

	address, stop := start(t, append(args, "--template="+write(t, template))...)
	assert.Equal(t, "ok\n", call(t, http.MethodGet, address+"/healthz", ""))
	request := `{"name": "mailer", "templates": ["queue"], "canary": "group=canary", "control": "group=control"}`
	assert.Contains(t, call(t, http.MethodPost, address+"/v1/analyses", request), "queue_depth")
	assert.Equal(t, 0, stop())

	address, stop = start(t, args...)
	assert.Contains(t, call(t, http.MethodGet, address+"/v1/analyses", ""), `"name":"mailer","state":"running"`)
	assert.Equal(t, 0, stop())
}

func TestBadFlagsEndServeWithTheCure(t *testing.T) {
	t.Setenv(server.TokenVariable, "")
	for flags, cure := range map[string]string{
		"--prometheus=":                   "set --prometheus URL",
		"--listen=8090":                   "a host and a port",
		"--retention=0":                   "--retention",
		"--max-running=0":                 "--max-running",
		"--token-file=absent":             "--token-file",
		"--data=" + write(t, ""):          "--data",
		"--template=absent.yaml":          "there is no file",
		"--template=http --template=http": "two templates",
		"--template=" + write(t, strings.Replace(template, "20%", "20", 1)): "write 20%",
	} {
		var stderr bytes.Buffer
		args := append([]string{"--prometheus=http://127.0.0.1:1", "--data=" + t.TempDir()}, strings.Fields(flags)...)
		assert.Equal(t, 2, run(t.Context(), &stderr, args...), flags)
		assert.Contains(t, stderr.String(), cure)
	}
}
