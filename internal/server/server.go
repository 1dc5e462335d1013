// Package server is Haldane's HTTP API: its own, Kayenta's, and the gates for Argo Rollouts and Flagger.
// openapi.yaml describes it, and docs/api.md is its manual.
package server

import (
	"context"
	_ "embed"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/gates"
	"github.com/haldane-dev/haldane/internal/api/kayenta"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/runner"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/providers/registry"
)

const (
	maxRequests    = 256 // at once
	maxHeaderBytes = 16 << 10
	readTimeout    = 30 * time.Second
	writeTimeout   = 5 * time.Minute
	shutdownGrace  = 2 * time.Second
	healthRoute    = "GET /healthz"
)

//go:embed openapi.yaml
var openAPI string

// Backend is what the API answers from.
type Backend struct {
	Store     *records.Store
	Providers *registry.Set
	Templates analyses.TemplateFinder
	Log       *zap.Logger
	// Console says what the console shows beside the API's analyses. Who may look is the listener's to say.
	Console console.Options
}

// assemble returns every route, and the work behind them.
func (b Backend) assemble(own *analyses.Service) ([]wire.Route, map[records.Kind]runner.Work) {
	compatible := &kayenta.Service{Store: b.Store, Providers: b.Providers, Analyses: own}
	work := compatible.Work()
	work[analyses.Kind] = own.Work
	text := func(pattern, text string) wire.Route {
		return wire.Route{Pattern: pattern, Handle: func(*http.Request) (any, error) { return wire.Text(text), nil }}
	}
	about := []wire.Route{text(healthRoute, "ok\n"), text("GET /openapi.yaml", openAPI)}
	return slices.Concat(about, own.Routes(), compatible.Routes(), (&gates.Service{Store: b.Store, Analyses: own}).Routes()), work
}

// Serve answers until the context ends. Running analyses are left in the store, for the next server to take up.
func (l *Listener) Serve(ctx context.Context, b Backend) error {
	own := analyses.New(b.Store, b.Providers, b.Templates, b.Log)
	routes, work := b.assemble(own)
	b.Console.Analyses, b.Console.Sessions, b.Console.Token, b.Console.LocalOnly = own, b.Store, l.guard.token, l.guard.localOnly
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Requests outlive the context by the grace period, so that an orderly stop fails none but the slow.
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	server := &http.Server{
		Handler: newHandler(routes, console.New(b.Console), l.guard, b.Log), BaseContext: func(net.Listener) context.Context { return requests },
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: zap.NewStdLog(b.Log),
	}
	background.Go(func() { (&runner.Runner{Store: b.Store, Work: work, Retention: l.retention, Log: b.Log}).Run(ctx) })
	background.Go(func() {
		<-ctx.Done()
		defer time.AfterFunc(shutdownGrace, cutOff).Stop()
		defer cutOff()
		if server.Shutdown(requests) != nil {
			_ = server.Close()
		}
	})
	b.Log.Info("serving the API and the console", zap.String("address", l.scheme+"://"+l.Addr().String()), zap.Bool("token", l.guard.token != ""))
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type handler struct {
	mux     *http.ServeMux
	console *console.Console
	guard   guard
	slots   chan struct{}
	log     *zap.Logger
}

func newHandler(routes []wire.Route, pages *console.Console, g guard, log *zap.Logger) http.Handler {
	h := &handler{mux: http.NewServeMux(), console: pages, guard: g, slots: make(chan struct{}, maxRequests), log: log}
	for _, route := range append(routes, wire.Route{Pattern: "/", Handle: h.unknown}) {
		h.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, route) })
	}
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Kayenta takes a slash at the end, and one after an address's own. A redirect would not suit every client.
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = "/"+strings.Trim(strings.ReplaceAll(r.URL.Path, "//", "/"), "/"), ""
	if h.console.Serves(r) {
		h.console.ServeHTTP(w, r)
		return
	}
	// Some versions of Spinnaker drop the path of a service's address, so Kayenta's paths work without theirs too.
	if _, pattern := h.mux.Handler(r); pattern == "/" {
		prefixed := r.Clone(r.Context())
		prefixed.URL.Path = "/kayenta" + r.URL.Path
		if _, pattern := h.mux.Handler(prefixed); pattern != "/" {
			r = prefixed
		} else if fromBrowser(r) {
			h.console.ServeHTTP(w, r)
			return
		}
	}
	h.mux.ServeHTTP(w, r)
}

// fromBrowser tells a person who has mistyped an address from a program, which expects JSON.
func fromBrowser(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.URL.Path, "/kayenta/")
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, route wire.Route) {
	answer, err := h.answer(r, route)
	if err != nil {
		status := wire.StatusOf(err)
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="haldane"`)
		}
		// Argo shows only the status, so this is where its users find the reason.
		h.log.Warn("request refused", zap.String("method", r.Method), zap.String("path", wire.Line(r.URL.Path)),
			zap.Int("status", status), zap.String("reason", wire.Line(err.Error())))
	}
	wire.Write(w, answer, err)
}

func (h *handler) answer(r *http.Request, route wire.Route) (any, error) {
	if route.Pattern == healthRoute {
		return route.Handle(r)
	}
	r, err := h.guard.check(r)
	if err != nil {
		return nil, err
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
		return route.Handle(r)
	default:
		return nil, wire.Errorf(http.StatusTooManyRequests, "%d requests are in progress, which is the limit: try again", maxRequests)
	}
}

func (h *handler) unknown(r *http.Request) (any, error) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
		other := *r
		other.Method = method
		if _, pattern := h.mux.Handler(&other); pattern != "/" {
			return nil, wire.Errorf(http.StatusMethodNotAllowed, "%.20s is not allowed here: use %s", r.Method, method)
		}
	}
	return nil, wire.Errorf(http.StatusNotFound, "there is no %.200q: /openapi.yaml lists the paths, and Kayenta's are under /kayenta", r.URL.Path)
}
