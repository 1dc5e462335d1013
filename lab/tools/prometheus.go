package tools

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/haldane-dev/haldane/lab/tools/process"
)

// Prometheus runs a real Prometheus with the given configuration until the test ends, and returns its URL.
func Prometheus(t testing.TB, config string, flags ...string) string {
	t.Helper()
	Require(t, "prometheus")
	dir := t.TempDir()
	server, url, err := StartPrometheus(t.Context(), dir, filepath.Join(dir, "prometheus.log"), config, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return url
}

// StartPrometheus starts a real Prometheus on a free loopback port, with its files in dir, and
// waits until it is ready. It returns the process and its URL.
func StartPrometheus(ctx context.Context, dir, log, config string, flags ...string) (*process.Process, string, error) {
	path, err := Path("prometheus")
	if err != nil {
		return nil, "", err
	}
	return startPrometheus(ctx, path, dir, log, config, flags...)
}

func startPrometheus(ctx context.Context, path, dir, log, config string, flags ...string) (*process.Process, string, error) {
	addresses, err := process.FreeAddresses(1)
	if err != nil {
		return nil, "", err
	}
	configFile := filepath.Join(dir, "prometheus.yaml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return nil, "", err
	}
	server, err := process.Start(process.Command{Path: path, Log: log, Args: append([]string{
		"--config.file=" + configFile,
		"--storage.tsdb.path=" + filepath.Join(dir, "tsdb"),
		"--web.listen-address=" + addresses[0],
	}, flags...)})
	if err != nil {
		return nil, "", err
	}
	url := "http://" + addresses[0]
	if err := server.Await(ctx, process.Answers(http.DefaultClient, url+"/-/ready")); err != nil {
		server.Kill()
		return nil, "", err
	}
	return server, url, nil
}
