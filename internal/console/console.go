// Package console serves Haldane's web pages. It reads only while someone looks, and acts only with the viewer's own rights.
// docs/console.md is its manual.
package console

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/memo"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/report"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	maxRequests  = 128 // at once
	maxFormBytes = 16 << 10
)

// Options say what a console shows, and to whom.
type Options struct {
	// Cluster is nil where there is no Kubernetes. Everything is read with its rights.
	Cluster *status.Cluster
	// Namespace is the only one that is shown, if it is set. Else all are, or Fallback where that is forbidden.
	Namespace, Fallback string
	// Place names the cluster in the header.
	Place string
	// DaemonNamespace has the daemon's Leases.
	DaemonNamespace string
	// Runnable, if set, adds to a suggested command what it needs to reach this cluster.
	Runnable func(command string) string
	// Provider holds the rollouts' series, and may be nil.
	Provider providers.Provider
	// Analyses are the API's, and may be nil.
	Analyses *analyses.Service

	// Token, if set, is the API's. Looking then takes it, or a Kubernetes token with the rights.
	Token string
	// Sessions is where replicas learn who is signed in. Without it, only this process knows.
	Sessions *records.Store
	// LocalOnly is set where being on this machine is all that lets a viewer look.
	LocalOnly bool
	// Key, if set, lets whoever brings it act with Cluster's rights, and no token signs in.
	Key string
}

// Console is an http.Handler for the requests that it Serves.
type Console struct {
	Options
	mux      *http.ServeMux
	slots    chan struct{}
	sessions sessions

	fleet   memo.Cache[struct{}, []page.Row]
	apps    memo.Cache[appName, page.App]
	traces  memo.Cache[string, trace.Rebuilt]
	users   memo.Cache[string, user]
	rights  memo.Cache[userRight, bool]
	daemons memo.Cache[struct{}, status.Daemons]
	reports memo.Cache[struct{}, *report.Fleet]
	// findings are by Rollout, and are not yet cut down to any viewer's rights.
	findings memo.Cache[types.UID, status.Findings]
	// records holds the API's analyses, which the daemon reads from Kubernetes.
	records memo.Cache[string, analyses.Analysis]
}

// New sends no request, and starts nothing.
func New(o Options) *Console {
	c := &Console{Options: o, mux: http.NewServeMux(), slots: make(chan struct{}, maxRequests), sessions: newSessions(o)}
	const idle = 30 * time.Second
	c.fleet = memo.Cache[struct{}, []page.Row]{Fresh: 3 * time.Second, Idle: idle, Size: 1}
	c.reports = memo.Cache[struct{}, *report.Fleet]{Fresh: 10 * time.Second, Idle: idle, Size: 1}
	c.daemons = memo.Cache[struct{}, status.Daemons]{Fresh: 3 * time.Second, Idle: idle, Size: 1}
	c.apps = memo.Cache[appName, page.App]{Fresh: 1500 * time.Millisecond, Idle: idle, Size: 64}
	c.records = memo.Cache[string, analyses.Analysis]{Fresh: 1500 * time.Millisecond, Idle: idle, Size: 64}
	c.findings = memo.Cache[types.UID, status.Findings]{Fresh: 1500 * time.Millisecond, Idle: idle, Size: 16}
	c.traces = memo.Cache[string, trace.Rebuilt]{Fresh: time.Second, Idle: 2 * idle, Size: 16}
	c.users = memo.Cache[string, user]{Fresh: idle, Idle: 2 * idle, Size: 256}
	c.rights = memo.Cache[userRight, bool]{Fresh: idle, Idle: 2 * idle, Size: 8192}
	for pattern, handle := range c.routes() {
		c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, handle) })
	}
	return c
}

// visit is one request.
type visit struct {
	*http.Request
	w http.ResponseWriter
	viewer
	status int
	// file, if set, is the name under which the page is saved.
	file string
}

// handler returns no content where it has answered with a redirect.
type handler func(*visit) (page.Content, error)

func (c *Console) routes() map[string]handler {
	routes := map[string]handler{"GET /sign-in": c.askToken, "POST /sign-in": c.signIn, "POST /sign-out": c.signOut}
	if c.Analyses != nil {
		routes["GET /{$}"], routes["GET /analyses"] = c.listAnalyses, c.listAnalyses
		routes["GET /analyses/{id}"], routes["GET /analyses/{id}/evidence.html"] = c.showAnalysis, c.saveAnalysis
	}
	if c.Cluster != nil {
		const app = "/apps/{namespace}/{name}"
		routes["GET /{$}"], routes["GET "+app], routes["GET "+app+"/evidence.html"] = c.listApps, c.showApp, c.saveApp
		routes["POST "+app+"/commands"], routes["GET /report"] = c.command, c.showReport
		routes["GET /apps"], routes["GET /apps/{namespace}"] = toList, toList
	}
	return routes
}

// Serves reports whether a request is for one of the console's pages.
func (c *Console) Serves(r *http.Request) bool {
	_, pattern := c.mux.Handler(r)
	return pattern != ""
}

// ServeHTTP answers an address that it does not serve with a page that says so.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.Serves(r) {
		c.mux.ServeHTTP(w, r)
		return
	}
	c.serve(w, r, func(v *visit) (page.Content, error) {
		return nil, wire.Errorf(http.StatusNotFound, "there is no page at %.200q; check the address, or find what you want in the list", v.URL.Path)
	})
}

func (c *Console) serve(w http.ResponseWriter, r *http.Request, handle handler) {
	for name, value := range map[string]string{
		"Content-Security-Policy": page.Policy(), "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	switch {
	// A web page can borrow its visitor's place on this machine, by pointing a name of its own at 127.0.0.1.
	case c.LocalOnly && !wire.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "without a token, the console answers only to localhost or a loopback address", http.StatusForbidden)
		return
	case wire.FromAnotherSite(r):
		http.Error(w, "a web page of another site may not call the console", http.StatusForbidden)
		return
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	default:
		http.Error(w, memo.ErrFull.Error(), http.StatusServiceUnavailable)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	v := &visit{Request: r, w: w, status: http.StatusOK}
	if c.bringsKey(r) {
		handle = c.takeKey
	}
	var content page.Content
	var err error
	if v.viewer, err = c.identify(r); err == nil {
		content, err = handle(v)
	}
	if err != nil {
		content, v.file = c.explain(v, err), ""
	}
	if content != nil {
		c.write(v, content)
	}
}

var errSignIn = errors.New("sign in first")

func (c *Console) explain(v *visit, err error) page.Content {
	if errors.Is(err, errSignIn) {
		v.status = http.StatusUnauthorized
		return c.signInPage(v.URL.RequestURI(), "")
	}
	v.status = wire.StatusOf(err)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Code/100 == 4 && !apierrors.IsUnauthorized(err) {
		v.status = int(refusal.ErrStatus.Code)
	}
	return page.Notice{Mark: page.Mark{Tone: page.Warning, Label: http.StatusText(v.status)}, Message: err.Error(), Back: page.Link{Label: "Go to the list", URL: "/"}}
}

func (c *Console) frame(v *visit) page.Frame {
	f := page.Frame{Path: v.URL.RequestURI(), User: v.name, Place: c.Place, Runnable: c.Runnable, CanSignOut: v.session.ID != ""}
	if v.Method != http.MethodGet {
		f.Path = "/"
	}
	f.CanSignIn = c.Cluster != nil && v.name == "" && v.URL.Path != "/sign-in" && v.status != http.StatusUnauthorized
	inAnalyses := c.Cluster == nil || strings.HasPrefix(v.URL.Path, "/analyses")
	if c.Cluster != nil {
		inReport := v.URL.Path == "/report"
		f.Sections = append(f.Sections, page.Link{Label: "Apps", URL: "/", Current: !inAnalyses && !inReport}, page.Link{Label: "Report", URL: "/report", Current: inReport})
	}
	if c.Analyses != nil && (v.seesAll || c.Cluster == nil) {
		f.Sections = append(f.Sections, page.Link{Label: "Analyses", URL: "/analyses", Current: inAnalyses})
	}
	return f
}

// write tags a page by its content, which has no word of the present time, so that most refreshes send nothing.
func (c *Console) write(v *visit, content page.Content) {
	header, frame := v.w.Header(), c.frame(v)
	if v.file != "" {
		frame = page.Frame{}
		header.Set("Content-Disposition", "attachment; filename="+strconv.Quote(v.file))
	}
	var body bytes.Buffer
	if err := page.Write(&body, frame, content); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
		return
	}
	tag := fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(body.Bytes()))
	header.Set("ETag", tag)
	if v.status == http.StatusOK && v.Header.Get("If-None-Match") == tag {
		v.w.WriteHeader(http.StatusNotModified)
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	if !strings.Contains(v.Header.Get("Accept-Encoding"), "gzip") {
		v.w.WriteHeader(v.status)
		_, _ = body.WriteTo(v.w) // the viewer has gone
		return
	}
	header.Set("Content-Encoding", "gzip")
	v.w.WriteHeader(v.status)
	packed, _ := gzip.NewWriterLevel(v.w, gzip.BestSpeed) // the level is valid
	_, _ = body.WriteTo(packed)
	_ = packed.Close()
}
