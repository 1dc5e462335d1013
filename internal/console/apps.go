package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/rollout/status"
)

// A page waits for its charts only briefly, since a refresh brings them. A file has one chance.
const (
	pagePatience = 700 * time.Millisecond
	filePatience = time.Minute
)

func (c *Console) listApps(v *visit) (page.Content, error) {
	if err := c.admit(v); err != nil {
		return nil, err
	}
	rows, err := c.fleet.Get(v.Context(), struct{}{}, func(ctx context.Context, _ []page.Row) ([]page.Row, error) {
		canaries, err := status.ReadCanaries(ctx, c.Cluster, c.Namespace)
		if apierrors.IsForbidden(err) && c.Namespace == "" && c.Fallback != "" {
			canaries, err = status.ReadCanaries(ctx, c.Cluster, c.Fallback)
		}
		if err != nil {
			return nil, fmt.Errorf("the Canaries could not be read: %w", err)
		}
		return page.FleetRows(canaries, c.readDaemons(ctx)), nil
	})
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, row := range rows {
		namespaces = append(namespaces, row.Namespace)
	}
	readable := c.namespacesWhere(v, namespaces, ours("list", "canaries", "", ""))
	rows = slices.DeleteFunc(slices.Clone(rows), func(row page.Row) bool { return !readable(row.Namespace) })
	return page.Fleet(rows, v.URL.Query().Get("q")), nil
}

// toList answers an app's address that was cut short.
func toList(v *visit) (page.Content, error) {
	if namespace := v.PathValue("namespace"); namespace != "" {
		redirect(v, "/?q="+url.QueryEscape(namespace+"/"))
	} else {
		redirect(v, "/")
	}
	return nil, nil
}

func (c *Console) readDaemons(ctx context.Context) status.Daemons {
	daemons, err := c.daemons.Get(ctx, struct{}{}, func(ctx context.Context, _ status.Daemons) (status.Daemons, error) {
		return status.ReadDaemons(ctx, c.Cluster, c.DaemonNamespace, time.Now), nil
	})
	if err != nil {
		return status.Daemons{Namespace: c.DaemonNamespace, Err: err}
	}
	return daemons
}

// namespacesWhere returns what tells in which of the namespaces the viewer has all of the rights.
func (c *Console) namespacesWhere(v *visit, namespaces []string, rights ...status.Right) func(namespace string) bool {
	if c.admit(v, rights...) == nil {
		return func(string) bool { return true }
	}
	var allowed sync.Map
	var asking errgroup.Group
	asking.SetLimit(8)
	for _, namespace := range namespaces {
		if _, asked := allowed.LoadOrStore(namespace, false); !asked {
			asking.Go(func() error {
				allowed.Store(namespace, !slices.ContainsFunc(rights, func(right status.Right) bool {
					right.Namespace = namespace
					return !c.may(v, right)
				}))
				return nil
			})
		}
	}
	_ = asking.Wait() // none fails
	return func(namespace string) bool {
		may, _ := allowed.Load(namespace)
		return may == true
	}
}

type appName struct{ namespace, name string }

func (c *Console) appNamed(v *visit) (appName, error) {
	n := appName{v.PathValue("namespace"), v.PathValue("name")}
	switch {
	case len(validation.IsDNS1123Label(n.namespace))+len(validation.IsDNS1123Subdomain(n.name)) > 0:
		return n, wire.Errorf(http.StatusNotFound, "this is not a valid namespace and name; an app's address is /apps/NAMESPACE/CANARY")
	case c.Namespace != "" && n.namespace != c.Namespace:
		return n, wire.Errorf(http.StatusNotFound, "this console shows only the namespace %s", c.Namespace)
	}
	return n, nil
}

// look needs only the Canary and its Rollouts. The page says what else could not be read.
func (c *Console) look(ctx context.Context, n appName) (page.App, error) {
	app, unread := status.Read(ctx, c.Cluster, n.namespace, status.Target{Canary: n.name})
	if app.Canary == nil {
		return page.App{}, cmp.Or[error](unread, wire.Errorf(http.StatusNotFound, "%s", app.Absence()))
	}
	if err := app.ReadHistory(ctx, c.Cluster); err != nil {
		return page.App{}, err
	}
	unread = errors.Join(unread, app.ReadReplicaSets(ctx, c.Cluster), app.ReadPods(ctx, c.Cluster))
	app.Daemons = c.readDaemons(ctx)
	return page.App{App: app, Unread: unread}, nil
}

// readApp returns the attempt that the address asks for, which is nil where there has been none.
func (c *Console) readApp(v *visit) (page.App, *v1alpha1.Rollout, error) {
	n, err := c.appNamed(v)
	if err == nil {
		err = c.admit(v, ours("get", "canaries", n.namespace, n.name), ours("list", "rollouts", n.namespace, ""))
	}
	if err != nil {
		return page.App{}, nil, err
	}
	app, err := c.apps.Get(v.Context(), n, func(ctx context.Context, _ page.App) (page.App, error) { return c.look(ctx, n) })
	wanted := v.URL.Query().Get("rollout")
	switch i := slices.IndexFunc(app.History, func(r v1alpha1.Rollout) bool { return wanted == "" || r.Name == wanted }); {
	case err != nil:
		return app, nil, err
	case i >= 0:
		return app, &app.History[i], nil
	case wanted != "":
		return app, nil, wire.Errorf(http.StatusNotFound, "Canary %s has no rollout %.80q; only the latest few are kept", n.name, wanted)
	}
	return app, nil, nil
}

func (c *Console) showApp(v *visit) (page.Content, error) {
	app, r, err := c.readApp(v)
	if err != nil {
		return nil, err
	}
	namespace := app.Canary.Namespace
	if c.admit(v, status.Right{Verb: "list", Resource: "pods", Namespace: namespace}) != nil {
		app.Pods = nil
	}
	p := page.AppOf(app, r)
	if r == nil {
		return p, nil
	}
	c.tell(v, &p, app.App)
	if judged := status.JudgedPhases(r); len(judged) > 0 {
		shown := judged[len(judged)-1]
		if i := slices.IndexFunc(judged, func(i int) bool { return r.Status.Phases[i].Name == v.URL.Query().Get("phase") }); i >= 0 {
			shown = judged[i]
		}
		p.AddEvidence(shown, c.trace(v, trace.OfPhase(c.Provider, r, shown), pagePatience))
	}
	if r.Name == app.Canary.Status.Rollout {
		c.offer(v, &p, page.Actions(app.App, time.Now().Add(app.Daemons.Skew)))
	}
	return p, nil
}

// saveApp hides what may be secret from every viewer, since a file is passed on.
func (c *Console) saveApp(v *visit) (page.Content, error) {
	app, r, err := c.readApp(v)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, wire.Errorf(http.StatusNotFound, "Canary %s has had no rollout yet", app.Canary.Name)
	}
	p := page.RolloutOf(r, app.App)
	for _, i := range status.JudgedPhases(r) {
		p.AddEvidence(i, c.trace(v, trace.OfPhase(c.Provider, r, i), filePatience))
	}
	v.file = r.Name + ".html"
	return p, nil
}

func (c *Console) trace(v *visit, s trace.Subject, patience time.Duration) trace.Trace {
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	if patience == filePatience {
		c.traces.Expire(s.Key)
	}
	rebuilt, err := c.traces.Get(ctx, s.Key, func(ctx context.Context, before trace.Rebuilt) (trace.Rebuilt, error) {
		return trace.Rebuild(ctx, s, before), nil
	})
	switch {
	case err == nil || rebuilt.Length > 0 || rebuilt.Caveat != "":
		return rebuilt.Trace
	case errors.Is(err, context.DeadlineExceeded):
		return trace.Trace{Caveat: "The charts are missing, because the metrics store has not answered yet. The figures are the stored ones."}
	}
	return trace.Trace{Caveat: "The figures are the stored ones. The charts are missing: " + err.Error()}
}
