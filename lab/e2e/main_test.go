package e2e

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/commands"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/lab/tools"
)

// asHaldane makes this binary the haldane command, so the daemon runs under the race detector too.
const asHaldane = "HALDANE_E2E_AS_COMMAND"

const reloaderAnnotation = "reloader.example.com/reloaded"

func commandLine() *cobra.Command { return commands.Root("") }

func TestMain(m *testing.M) {
	if os.Getenv(asHaldane) == "" {
		runtimelog.SetLogger(logr.Discard())
		os.Exit(m.Run())
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	os.Exit(cli.Run(ctx, commandLine()))
}

// scenario is one test, named by its function. Pick one with -run 'TestHaldane/.*/NAME'.
type scenario func(*app)

func TestHaldane(t *testing.T) {
	tools.Require(t, "kube-apiserver")
	self, err := os.Executable()
	require.NoError(t, err)
	h, err := install.Prepare(t.Context(), cluster.Options{Dir: os.Getenv("HALDANE_LAB_DIR"), Routers: true}, install.Options{
		Deploy: "../../deploy", Program: self, Env: []string{asHaldane + "=1"}, Values: []string{"releases.enabled=true", "logLevel=debug"},
		Args: append(operationsFlags(t), "--restart-annotation="+reloaderAnnotation, "--allow-job-url="+serveHooks(t)),
	})
	require.NoError(t, err)
	t.Cleanup(h.Stop)

	awaitNewcomer := installAsNewcomer(t, h)
	t.Run("running", func(t *testing.T) {
		// Scenarios mostly wait, so more run at once than there are cores.
		run(t, h, sample.Ingress, 5, nil, slices.Concat(
			verdictScenarios(), certificateScenarios(), revisionScenarios(), capacityScenarios(), podFaultScenarios(), commandScenarios(),
			holdScenarios(), adoptionScenarios(), surroundingsScenarios(), authorityScenarios(), removalScenarios(), templateScenarios(),
			serviceScenarios(), jobScenarios(), consoleScenarios(), setUpScenarios(), releaseScenarios(), ledgerScenarios(),
			configScenarios(), observeScenarios(), storyScenarios(), fleetScenarios(),
		))
	})
	awaitNewcomer()
	// These wait for drain delays, and so cost less still.
	var routers sync.WaitGroup
	for router, scenarios := range map[sample.Router][]scenario{
		sample.HTTPRoute:      slices.Concat(pipelineScenarios(sample.HTTPRoute), weightScenarios(), autoscalerScenarios(), contestedScenarios(), gatewayScenarios()),
		sample.TraefikService: slices.Concat(pipelineScenarios(sample.TraefikService), weightScenarios(), contestedScenarios(), traefikScenarios()),
	} {
		routers.Go(func() { t.Run(string(router), func(t *testing.T) { run(t, h, router, 4, nil, scenarios) }) })
	}
	routers.Wait()
	t.Run("alone", func(t *testing.T) {
		run(t, h, sample.Ingress, 1, nil, append(operationsScenarios(), clusterScheduleCoversEveryCanary))
	})
	t.Run("killed", func(t *testing.T) {
		runInterrupted(t, h, slices.Concat(killedScenarios(), killedRoutedScenarios(), []scenario{pipelineIsClearedUpAfterAnAbsence}), func() error { h.KillDaemon(); return nil }, func() error { return h.StartDaemon(t.Context()) })
	})
	t.Run("upgraded", func(t *testing.T) { run(t, h, sample.Ingress, 1, nil, []scenario{upgradeLeavesNoGap}) })
	// An uninstall takes the daemon's rights before its pods.
	assert.NotRegexp(t, `cannot [a-z]+ resource`, daemonLog(t, h))
	t.Run("uninstalled", func(t *testing.T) { run(t, h, sample.HTTPRoute, 1, nil, []scenario{uninstallPromotesNothing}) })
	assert.NotRegexp(t, "DATA RACE|panic|"+secretValue, daemonLog(t, h))
}

// installAsNewcomer installs Haldane in the course of the first run's scenarios, which go on beside the others.
func installAsNewcomer(t *testing.T, h *install.Haldane) (await func()) {
	var newcomer sync.WaitGroup
	begun := make(chan struct{})
	helmInstall := sync.OnceValue(func() error {
		close(begun)
		return h.Install(t.Context())
	})
	newcomer.Go(func() {
		t.Run("new", func(t *testing.T) {
			runInterrupted(t, h, firstRunScenarios(), func() error { return nil }, helmInstall)
		})
		_ = helmInstall() // -run may have left the group out; the error is checked below
	})
	<-begun
	if err := helmInstall(); err != nil {
		newcomer.Wait()
		t.Fatal(err)
	}
	return newcomer.Wait
}

func daemonLog(t *testing.T, h *install.Haldane) string {
	log, err := os.ReadFile(h.LogPath("haldane"))
	require.NoError(t, err)
	return string(log)
}

func run(t *testing.T, h *install.Haldane, router sample.Router, atOnce int, pause *interruption, scenarios []scenario) {
	var tests sync.WaitGroup
	slots := make(chan struct{}, atOnce)
	for _, test := range scenarios {
		slots <- struct{}{}
		tests.Go(func() {
			defer func() { <-slots }()
			seat := pause.join()
			defer seat.leave()
			t.Run(nameOf(test), func(t *testing.T) {
				a := newApp(t, h, string(router)+nameOf(test), seat)
				a.shop.Router = router
				test(a)
			})
		})
	}
	tests.Wait()
}

func nameOf(test scenario) string {
	name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}
