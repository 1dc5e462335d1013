package twin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/proxied"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/providers/remote"
)

// trial is a sequence under way.
type trial struct {
	*lab
	sequence
	name          string
	managed, twin *app
	// daemon is set if the sequence has its own.
	daemon *proxied.Daemon
	dead   bool
	// applied is what the pipeline last tried, and refused says that the managed app has not taken all of it.
	applied   release
	refused   bool
	conflicts int

	approvals  *approvals
	meters     []*meters
	generators []*load.Generator
	stretches  []stretch
}

func (l *lab) try(ctx context.Context, s sequence) *Result {
	name := Name(s.seed)
	t := &trial{
		lab: l, sequence: s, name: name, applied: s.first, approvals: newApprovals(s.style, s.first.version),
		managed: newApp(l, s.style, name+"-managed"), twin: newApp(l, s.style, name+"-plain"),
	}
	l.approvals.Store(t.managed.namespace, t.approvals)
	defer l.approvals.Delete(t.managed.namespace)
	result := &Result{Name: name}
	if result.Err = t.play(ctx); result.Err == nil {
		t.begin("come to rest", ordinary)
		result.Different, result.Err = t.end(ctx)
	}
	for _, g := range t.generators {
		g.Stop()
	}
	t.testify(result)
	if !result.Passed() {
		result.Err = errors.Join(result.Err, t.keepObjects(ctx))
	}
	if t.daemon != nil {
		t.daemon.Close()
	}
	result.Err = errors.Join(result.Err, t.both(func(a *app) error { return a.clear(ctx) }))
	return result
}

func (t *trial) play(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	for i, o := range t.operations {
		if err := t.perform(ctx, fmt.Sprintf("%d. %s", i+1, o), o); err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	return nil
}

// start leaves both apps under load, and one of them managed.
func (t *trial) start(ctx context.Context) error {
	if err := t.both(func(a *app) error { return a.CreateNamespace(ctx, a.namespace) }); err != nil {
		return err
	}
	if err := t.applyAgain(ctx); err != nil {
		return err
	}
	labels := ""
	if slices.ContainsFunc(t.operations, func(o operation) bool { return o.action == kill }) {
		labels = ownDaemon + ": " + t.name
		if err := t.startDaemon(ctx); err != nil {
			return err
		}
	}
	for _, service := range t.style.serviceNames() {
		m := &meters{service: service}
		t.meters = append(t.meters, m)
		if err := errors.Join(t.load(ctx, t.managed, service, &m.managed), t.load(ctx, t.twin, service, &m.twin)); err != nil {
			return err
		}
	}
	t.begin("adopt "+t.first.String(), ordinary)
	if _, err := t.managed.api("Canary").Create(ctx, t.style.canary(labels, t.lag), metav1.CreateOptions{}); err != nil {
		return err
	}
	return t.settle(ctx)
}

func (t *trial) load(ctx context.Context, a *app, service string, m *meter) error {
	requests := sample.App{Name: service, Namespace: a.namespace}.Requests(t.Cluster)
	err := t.until(ctx, requests.Host+" is served", func() error {
		if seen := load.Burst(requests, 1); seen.Failed() > 0 {
			return errors.New(seen.String())
		}
		return nil
	})
	requests.Rate, requests.Observe = rate, m.observe
	t.generators = append(t.generators, load.Start(ctx, requests))
	return err
}

func (t *trial) perform(ctx context.Context, what string, o operation) error {
	exposure := t.exposureOf(o)
	t.begin(what, exposure)
	if err := t.do(ctx, o); err != nil {
		return err
	}
	switch {
	case o.cutsTheWay() && t.dead:
		return nil
	case o.cutsTheWay():
		return errors.Join(t.settle(ctx), t.serves(ctx))
	case o.settle:
		return t.settle(ctx)
	}
	return remote.Sleep(ctx, o.pause)
}

func (t *trial) exposureOf(o operation) exposure {
	switch {
	case t.dead && (o.cutsTheWay() || t.stretches[len(t.stretches)-1].exposure == unmended):
		return unmended
	case !o.cutsTheWay():
		return ordinary
	case o.target == canaryGroup || o.target == controlGroup || o.target == groupServices:
		return groupsOnly
	}
	return shared
}

func (t *trial) begin(what string, e exposure) {
	t.stretches = append(t.stretches, stretch{what: what, from: time.Now(), exposure: e})
}

// recover gives the managed app a stretch of its own to serve again in.
func (t *trial) recover(ctx context.Context, what string, e exposure) error {
	t.begin(what, e)
	err := errors.Join(t.until(ctx, "main has its pods", t.mainIsWhole), t.serves(ctx))
	t.begin("once it serves again", ordinary)
	return err
}

// both does a thing to the two apps at once.
func (t *trial) both(do func(*app) error) error {
	var running sync.WaitGroup
	var managed, twin error
	running.Go(func() { managed = do(t.managed) })
	running.Go(func() { twin = do(t.twin) })
	running.Wait()
	return errors.Join(managed, twin)
}

func (t *trial) testify(result *Result) {
	result.failures, result.Excess = compareRequests(t.stretches, t.meters, t.lag/2)
	for _, m := range t.meters {
		result.Requests += m.managed.requests
	}
	result.Starts, result.Early, result.Unapproved = t.approvals.verdict()
	result.Conflicts = t.conflicts
	result.Operations, result.Story = len(t.operations), []string{t.style.String()}
	for _, s := range t.stretches {
		result.Story = append(result.Story, clock(s.from)+" "+s.what)
	}
}

// keepObjects writes the managed app's beside the logs, before its namespace goes.
func (t *trial) keepObjects(ctx context.Context) error {
	objects, err := t.managed.list(ctx, "", append(t.managed.everyKind(), "Event")...)
	if err != nil {
		return err
	}
	text, err := yaml.Marshal(objects)
	if err != nil {
		return err
	}
	path := t.LogPath(t.name)
	return os.WriteFile(strings.TrimSuffix(path, filepath.Ext(path))+".yaml", text, 0o600)
}
