package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/go-logr/zapr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/haldane-dev/haldane/internal/daemon/certificate"
	"github.com/haldane-dev/haldane/internal/daemon/notify"
	"github.com/haldane-dev/haldane/internal/daemon/telemetry"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/admission"
	"github.com/haldane-dev/haldane/rollout/controller"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// gcPercent trades a little CPU for memory, unless GOGC says otherwise: the heap is small, and mostly at rest.
const gcPercent = 50

func run(ctx context.Context, kubeconfig clientcmd.ClientConfig, o options, log *zap.Logger) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	// At debug level the libraries would log whole requests, with the pods' environments in them.
	libraries := zapr.NewLogger(log.WithOptions(zap.IncreaseLevel(max(log.Level(), zap.InfoLevel))))
	runtimelog.SetLogger(libraries)
	klog.SetLogger(libraries)
	defer zap.RedirectStdLog(log)()

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counts := telemetry.New(registry)
	notifier, err := notify.New(notify.Options{File: o.notifications, ConsoleURL: o.consoleURL, Log: log, Counter: counts.Notifications})
	if err != nil {
		return err
	}
	control, providers, err := configure(ctx, kubeconfig, o, log, counts)
	if err != nil {
		return err
	}
	control.Listener = listener{counts, notifier}
	cluster, err := connect(ctx, kubeconfig, counts)
	if err != nil {
		return err
	}
	control.Client, control.Watcher, control.Logs = cluster.client, cluster.watcher, cluster.openLog

	var parts []part
	add := func(p part, failure error) { parts, err = append(parts, p), errors.Join(err, failure) }
	ready := func() error { return nil }
	if !o.observeOnly {
		keeper := &certificate.Keeper{Client: cluster.client, Watcher: cluster.watcher, Namespace: cluster.namespace, Log: log}
		counts.Certificate(keeper.Expiry)
		webhooks := admission.Webhooks{Client: cluster.client, Daemon: cluster.user, Rule: hold.Rule{RestartAnnotations: o.restartAnnotations}}
		add(keeper.Start, nil)
		add(webhookServer(o.webhookListen, webhooks, keeper, counts, log))
		ready = func() error {
			_, err := keeper.GetCertificate(nil)
			return err
		}
	}
	add(lead(cluster, control, notifier, o))
	add(healthServer(o.healthListen, ready, log))
	add(metricsServer(o.metricsListen, registry, log))
	add(openAPI(o, cluster, providers, log))
	if err != nil {
		return err
	}
	log.Info("starting", zap.String("user", cluster.user), zap.String("namespace", cluster.namespace))
	running, lifetime := errgroup.WithContext(ctx)
	for _, p := range parts {
		running.Go(func() error { return p(lifetime) })
	}
	if err := running.Wait(); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// configure reads the flags and the admin's files, so that a mistake in them stops the daemon before it does anything.
func configure(ctx context.Context, kubeconfig clientcmd.ClientConfig, o options, log *zap.Logger,
	counts *telemetry.Metrics,
) (control controller.Options, providers *registry.Set, err error) {
	control = controller.Options{Log: log, Namespace: o.watchNamespace, RestartAnnotations: o.restartAnnotations}
	control.MaxRollouts, control.ObserveOnly = o.maxRollouts, o.observeOnly
	if o.maxRollouts < 0 {
		return control, nil, errors.New("--max-rollouts must not be negative; 0 is no limit")
	}
	if o.shard != "" {
		if control.Shard, err = labels.Parse(o.shard); err != nil {
			return control, nil, fmt.Errorf("--shard: specify a label selector, such as team=payments or !team: %w", err)
		}
	}
	if control.JobCaller, err = jobcall.New(o.jobURLs); err != nil {
		return control, nil, fmt.Errorf("--allow-job-url: %w", err)
	}
	providers = &registry.Set{}
	o.metrics.Cluster = kubeconfig.ClientConfig
	if o.metrics.Given() {
		if providers, err = o.metrics.Open(ctx); err != nil {
			return control, nil, err
		}
		control.Provider, providers.Observe = providers, counts.Queries(providers.Names())
	}
	return control, providers, nil
}
