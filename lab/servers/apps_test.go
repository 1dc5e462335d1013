// Package servers judges small HTTP servers on Node and on the JVM, healthy or with a fault, under a real Prometheus.
package servers

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools"
	"github.com/haldane-dev/haldane/lab/tools/process"
)

// Fault is what is wrong with a server.
type Fault string

// The faults.
const (
	None     Fault = "none"
	NotFound Fault = "not-found" // 30% of requests get a 404
	Hang     Fault = "hang"      // 30% are never answered
	Slow     Fault = "slow"      // all take 60% longer, and stay in their bucket
)

// App is the command that starts a server, but for its port and its fault.
type App []string

func program(t testing.TB, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		tools.SkipOutsideCI(t, "needs "+name)
	}
	return path
}

// Node is an Express app with prom-client.
func Node(t testing.TB) App {
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		tools.SkipOutsideCI(t, "needs `npm ci` in lab/servers/testdata/node")
	}
	return App{program(t, "node"), "testdata/node/server.js"}
}

// JVM is an app with the metrics of Spring Boot.
func JVM(t testing.TB) App {
	classes := t.TempDir()
	output, err := exec.CommandContext(t.Context(), program(t, "javac"), "-J-XX:TieredStopAtLevel=1", "-d", classes, "testdata/jvm/Server.java").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return App{program(t, "java"), "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dsun.net.httpserver.nodelay=true", "-cp", classes, "Server"}
}

// Start runs a server until the test ends, and returns its address.
func (a App) Start(t testing.TB, fault Fault) string {
	addresses, err := process.FreeAddresses(1)
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(addresses[0])
	server, err := process.Start(process.Command{
		Path: a[0], Args: append(a[1:len(a):len(a)], port, string(fault)), Log: filepath.Join(t.TempDir(), "server.log"),
	})
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	require.NoError(t, server.Await(t.Context(), process.Answers(http.DefaultClient, "http://"+addresses[0]+"/metrics")))
	return addresses[0]
}

// Load sends a server requests at random times, whether or not it answers, until stop is called or the test ends.
func Load(t testing.TB, address string, perSecond float64) (stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 150}}
	var requests sync.WaitGroup
	t.Cleanup(requests.Wait)
	requests.Go(func() {
		for next := time.Now(); ctx.Err() == nil; time.Sleep(time.Until(next)) {
			next = next.Add(time.Duration(rand.ExpFloat64() / perSecond * float64(time.Second)))
			path := "/search"
			if rand.IntN(4) > 0 {
				path = fmt.Sprint("/items/", rand.IntN(1e6))
			}
			requests.Go(func() {
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
				if response, err := client.Do(request); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
				}
			})
		}
	})
	return stop
}
