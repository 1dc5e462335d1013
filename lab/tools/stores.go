package tools

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/process"
)

// fromDebian returns the path of a store that `make tools` has unpacked, which it can only where there is apt-get.
func fromDebian(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(os.Getenv("HALDANE_LAB_STORES"), name))
	if err != nil || os.Getenv("HALDANE_LAB_STORES") == "" {
		SkipOutsideCI(t, "needs Debian's "+name+" in HALDANE_LAB_STORES: `make test` unpacks it and sets that")
	}
	return path
}

// DebianPrometheus is Prometheus in Debian's version, which is newer than the lab's.
func DebianPrometheus(t testing.TB, config string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	server, url, err := startPrometheus(t.Context(), fromDebian(t, "prometheus"), dir, filepath.Join(dir, "prometheus.log"), config, flags...)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return url
}

// VictoriaMetrics runs one until the test ends, and returns its URL. It has its defaults, but keeps samples of any age.
func VictoriaMetrics(t testing.TB) string {
	t.Helper()
	path, dir := fromDebian(t, "victoria-metrics"), t.TempDir()
	addresses, err := process.FreeAddresses(1)
	require.NoError(t, err)
	server, err := process.Start(process.Command{Path: path, Log: filepath.Join(dir, "log"), Args: []string{
		"-storageDataPath=" + filepath.Join(dir, "data"), "-httpListenAddr=" + addresses[0], "-retentionPeriod=100y",
	}})
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	url := "http://" + addresses[0]
	require.NoError(t, server.Await(t.Context(), process.Answers(http.DefaultClient, url+"/health")))
	return url
}
