package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/internal/daemon/certificate"
	"github.com/haldane-dev/haldane/internal/daemon/telemetry"
	"github.com/haldane-dev/haldane/rollout/admission"
)

// serverPatience bounds a slow client, and the wait for open requests at the end.
const serverPatience = 30 * time.Second

// part is something that runs until its context ends.
type part func(context.Context) error

// listen binds at once, so that a bad flag stops the daemon before it does anything.
func listen(flag, address string, handler http.Handler, secure *tls.Config, log *zap.Logger) (part, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--%s %q: specify a free host and port, such as :8080: %w", flag, address, err)
	}
	errorLog, _ := zap.NewStdLogAt(log, zap.DebugLevel) // the level is valid
	s := &http.Server{Handler: handler, TLSConfig: secure, ErrorLog: errorLog, ReadTimeout: serverPatience, IdleTimeout: 3 * serverPatience}
	return func(ctx context.Context) error {
		ended := make(chan error, 1)
		go func() {
			if secure == nil {
				ended <- s.Serve(listener)
			} else {
				ended <- s.ServeTLS(listener, "", "")
			}
		}()
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), serverPatience)
			defer cancel()
			return errors.Join(s.Shutdown(grace), s.Close())
		}
	}, nil
}

func webhookServer(address string, webhooks admission.Webhooks, keeper *certificate.Keeper,
	counts *telemetry.Metrics, log *zap.Logger,
) (part, error) {
	routes := http.NewServeMux()
	for path, handler := range webhooks.Routes() {
		routes.Handle("POST "+path, counts.Admissions(path, handler))
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: keeper.GetCertificate}
	return listen("webhook-listen", address, routes, secure, log)
}

// healthServer is ready once the webhooks can be called. Neither probe depends on the rollouts: a replica that is
// restarted or unready leaves the webhooks' Service, and a fault in the cluster would take them all out at once.
func healthServer(address string, ready func() error, log *zap.Logger) (part, error) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok")) })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok"))
	})
	return listen("health-listen", address, routes, nil, log)
}

func metricsServer(address string, registry *prometheus.Registry, log *zap.Logger) (part, error) {
	if address == "0" {
		return func(context.Context) error { return nil }, nil
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	return listen("metrics-listen", address, routes, nil, log)
}
