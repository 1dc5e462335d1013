// Package daemon is the command `haldane daemon`.
package daemon

import (
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-dev/haldane/internal/server"
	"github.com/haldane-dev/haldane/providers/registry"
)

type options struct {
	metrics                   registry.Flags
	shard                     string
	maxRollouts               int
	watchNamespace            string
	webhookListen             string
	healthListen              string
	metricsListen             string
	leaderElect, observeOnly  bool
	restartAnnotations        []string
	notifications, consoleURL string
	jobURLs                   []string
	logLevel                  string
	api                       server.Options
}

// Command returns `haldane daemon`.
func Command() *cobra.Command {
	var o options
	loading, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	command := &cobra.Command{
		Use:   "daemon",
		Short: "Run the controller and its admission webhooks",
		Long: `Run the controller and its admission webhooks.

Every replica answers the webhooks and the HTTP API; the one that holds the lease runs the rollouts.
The namespace is the daemon's own, where its lease and certificate are kept.`,
		Example: `  haldane daemon --prometheus http://prometheus.monitoring:9090

  # Let Reloader restart apps with no canary
  haldane daemon --prometheus http://prometheus.monitoring:9090 \
    --restart-annotation reloader.stakater.com/last-reloaded-from

  # Notify Slack or Teams about each rollout, with a link to the console
  haldane daemon --prometheus http://prometheus.monitoring:9090 \
    --notifications channels.yaml --console-url https://haldane.example.com`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			log, err := newLogger(o.logLevel)
			if err != nil {
				return err
			}
			return run(command.Context(), clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, overrides), o, log)
		},
	}
	flags := command.Flags()
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "",
		"Path to a kubeconfig; by default the usual ones, or the pod's service account")
	flags.StringVar(&overrides.CurrentContext, "context", "", "The kubeconfig context to use")
	flags.StringVarP(&overrides.Context.Namespace, "namespace", "n", "", "The daemon's own namespace")
	flags.StringVar(&o.watchNamespace, "watch-namespace", "", "Manage only this namespace; by default, all")
	flags.StringVar(&o.shard, "shard", "", "Manage only the Canaries that match this label `SELECTOR`, using a separate lease")
	flags.BoolVar(&o.observeOnly, "observe-only", false, "Judge releases but never hold them, whatever each Canary sets; serve no webhooks")
	flags.IntVar(&o.maxRollouts, "max-rollouts", 0, "How many canaries may run at once, in this shard; 0 for no limit")
	o.metrics.AddFlags(flags)
	flags.StringVar(&o.webhookListen, "webhook-listen", ":9443", "Address to serve the admission webhooks on")
	flags.StringVar(&o.healthListen, "health-listen", ":8081", "Address to serve /healthz and /readyz on")
	flags.StringVar(&o.metricsListen, "metrics-listen", ":8080", "Address to serve the daemon's own /metrics on; 0 for none")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Take a lease before running rollouts; turn off only for a single replica")
	flags.StringSliceVar(&o.restartAnnotations, "restart-annotation", nil,
		"A pod annotation that only restarts pods, so that changing it needs no canary; may be repeated")
	flags.StringArrayVar(&o.jobURLs, "allow-job-url", nil,
		"A `URL` at or below which any Canary's jobs may call webhooks, or NAMESPACE=URL for one namespace's; may be repeated")
	flags.StringVar(&o.notifications, "notifications", "", "YAML `FILE` of the Slack, Teams and webhook channels to notify about rollouts")
	flags.StringVar(&o.consoleURL, "console-url", "", "The `URL` at which people reach the console, for the links in notifications")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	o.api.AddFlags(flags)
	return command
}

func newLogger(level string) (*zap.Logger, error) {
	config := zap.NewProductionConfig()
	if err := config.Level.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("--log-level %q: use debug, info, warn or error", level)
	}
	// Sampling would drop lines when many apps release at once.
	config.Sampling = nil
	config.DisableStacktrace, config.DisableCaller = true, true
	config.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	return config.Build()
}
