package install

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/tools/process"
)

// local is the daemon as a process of the lab's own.
type local struct {
	lab             *Haldane
	webhook, health string
	flags           []string
	process         *process.Process
}

// Start brings up a cluster with the plain manifest applied, and the daemon running as a local process.
func Start(ctx context.Context, lab cluster.Options, options Options) (*Haldane, error) {
	h, err := newHaldane(options)
	if err != nil {
		return nil, err
	}
	addresses, err := process.FreeAddresses(2)
	if err != nil {
		return nil, err
	}
	h.daemon = &local{lab: h, webhook: addresses[0], health: addresses[1]}
	lab.Manifests = append(slices.Clone(lab.Manifests), filepath.Join(options.Deploy, "chart", "definitions"))
	if err := h.startCluster(ctx, lab); err != nil {
		return nil, err
	}
	apply := func(ctx context.Context) error { return h.ApplyManifest(ctx, options.Values...) }
	for _, step := range []func(context.Context) error{apply, h.writeKubeconfig, h.StartDaemon} {
		if err := step(ctx); err != nil {
			h.Stop()
			return nil, fmt.Errorf("installing Haldane: %w", err)
		}
	}
	return h, nil
}

var (
	webhookService = regexp.MustCompile(`service: \{[^}]*path: ([^},]+)\}`)
	daemonReplicas = regexp.MustCompile(`(?m)^  replicas: \d+$`)
)

// ApplyManifest applies the plain manifest or, with values, what the chart makes of them. The local
// process takes the place of the pods and the Service. It is for a lab from Start.
func (h *Haldane) ApplyManifest(ctx context.Context, values ...string) error {
	manifest, err := h.render(ctx, values)
	if err != nil {
		return err
	}
	manifest = webhookService.ReplaceAllString(manifest, `url: "https://`+h.daemon.(*local).webhook+`$1"`)
	_, err = h.Kubectl(ctx, daemonReplicas.ReplaceAllString(manifest, "  replicas: 0"), "apply", "--server-side", "--warnings-as-errors", "--filename=-")
	return err
}

func (h *Haldane) render(ctx context.Context, values []string) (string, error) {
	if len(values) == 0 {
		manifest, err := os.ReadFile(filepath.Join(h.options.Deploy, "haldane.yaml"))
		return string(manifest), err
	}
	return h.Helm(ctx, "template", release, h.Chart(), "--namespace="+Namespace, "--no-hooks",
		"--set=renderNamespace=true,image.repository="+repository+","+strings.Join(values, ","))
}

func (l *local) start(ctx context.Context) (err error) {
	h := l.lab
	l.process, err = h.Run("haldane", h.options.Program, append([]string{
		"daemon", "--kubeconfig=" + h.kubeconfig, "--prometheus=" + h.PrometheusURL, "--allow-job-url=" + h.PrometheusURL,
		"--webhook-listen=" + l.webhook, "--health-listen=" + l.health, "--listen=" + h.api, "--metrics-listen=" + h.metrics,
	}, slices.Concat(h.options.Args, l.flags)...), h.options.Env...)
	if err != nil {
		return err
	}
	if err := l.process.Await(ctx, process.Answers(http.DefaultClient, "http://"+l.health+"/readyz")); err != nil {
		return err
	}
	return l.process.Await(ctx, h.AdmitsCanary)
}

func (l *local) kill() { l.process.Kill() }

// DaemonPID is the process id of the daemon in a lab from Start.
func (h *Haldane) DaemonPID() int { return h.daemon.(*local).process.PID() }

// StopDaemon ends the daemon of a lab from Start as a kubelet would, and returns its exit code.
func (h *Haldane) StopDaemon() int {
	daemon := h.daemon.(*local).process
	daemon.Stop(30 * time.Second)
	return daemon.ExitCode()
}

// RestartDaemon stops the daemon of a lab from Start, and runs it again with these flags after the usual ones.
func (h *Haldane) RestartDaemon(ctx context.Context, flags ...string) error {
	h.StopDaemon()
	h.daemon.(*local).flags = flags
	return h.StartDaemon(ctx)
}
