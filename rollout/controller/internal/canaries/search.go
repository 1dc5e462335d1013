package canaries

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/fleet"
)

// searchTimeout is the longest that a release waits for a store that hangs.
const searchTimeout = 10 * time.Second

// Finder looks for the metrics of all apps, at a pace that a fleet cannot overload the store with.
type Finder struct {
	store providers.Provider
	// first paces the apps that have never been searched, and repeats the rest.
	first, repeats *rate.Limiter
}

// NewFinder takes a nil store for none.
func NewFinder(store providers.Provider) *Finder {
	return &Finder{store: store, first: rate.NewLimiter(20, 50), repeats: rate.NewLimiter(2, 60)}
}

// searcher runs one app's searches beside the workers.
type searcher struct {
	fleet.Search
	// turn is when the finder lets the next search begin, once one is due.
	turn    time.Time
	running *running
	// found is the latest status, which may not have been written yet.
	found *v1alpha1.AutoStatus
	// searchedFor is the last template that waited for a search.
	searchedFor string
}

type running struct {
	thorough, urgent bool
	found            atomic.Pointer[v1alpha1.AutoStatus]
}

// step returns the status of the template auto. A release that is about to start with no metric of requests waits for one more search.
func (s *searcher) step(a *cluster.App, finder *Finder, spec v1alpha1.CanarySpec, arriving bool) (_ *v1alpha1.AutoStatus, wait bool) {
	if finder.store == nil {
		return fleet.Searched(nil, errors.New("the daemon has no metrics store; upgrade the chart with --set prometheus=URL")), false
	}
	if s.found = cmp.Or(s.found, a.Canary.Status.Auto); s.running != nil {
		found := s.running.found.Load()
		if found == nil {
			return cmp.Or(s.found, fleet.Searching()), s.running.urgent || arriving && fleet.CoverageOf(s.found) <= fleet.ResourcesOnly
		}
		s.found, s.running = s.Accept(s.found, found, s.running.thorough), nil
	}
	app, hasPods := subjectOf(a, spec)
	if !hasPods {
		if fleet.CoverageOf(s.found) == fleet.Nothing {
			s.found = fleet.NoPods()
		}
		return s.found, false
	}
	now, template := time.Now(), a.Main.Template.Hash()
	s.Follow(fmt.Sprint(app.Pods, app.Proxies), s.found, now)
	urgent := arriving && s.searchedFor != template && fleet.CoverageOf(s.found) <= fleet.ResourcesOnly
	if urgent {
		s.searchedFor = template
	}
	if urgent || s.hasTurn(a, finder, now) {
		s.begin(a, finder.store, app, &running{thorough: s.Begin(now) || urgent, urgent: urgent})
	}
	return cmp.Or(s.found, fleet.Searching()), urgent
}

func (s *searcher) hasTurn(a *cluster.App, finder *Finder, now time.Time) bool {
	due := s.Due()
	if due.IsZero() {
		return false
	}
	if s.turn.IsZero() && !now.Before(due) {
		pace := finder.first
		if s.Repeats() {
			pace = finder.repeats
		}
		s.turn = now.Add(pace.ReserveN(now, 1).DelayFrom(now))
	}
	if at := cmp.Or(s.turn, due); now.Before(at) {
		a.Host.WakeAfter(at.Sub(now))
		return false
	}
	return true
}

func (s *searcher) begin(a *cluster.App, store providers.Provider, app auto.App, r *running) {
	var pods corev1.PodTemplateSpec
	_ = json.Unmarshal([]byte(cmp.Or(a.Approved, a.Main.Template)), &pods) // the API server has checked it
	app.Spec, app.Unattended = &pods.Spec, !r.thorough
	s.running, s.turn = r, time.Time{}
	host := a.Host
	host.Go(func(ctx context.Context) {
		r.found.Store(fleet.Searched(find(ctx, store, app)))
		host.WakeAfter(0)
	})
}

func find(ctx context.Context, store providers.Provider, app auto.App) (_ []v1alpha1.ChosenTemplate, err error) {
	defer providers.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	return auto.Find(ctx, store, app, time.Now())
}

func subjectOf(a *cluster.App, spec v1alpha1.CanarySpec) (app auto.App, hasPods bool) {
	var pods analysis.Group
	for _, r := range a.Active() {
		pods.ReplicaSets = append(pods.ReplicaSets, r.Name)
	}
	return auto.AppOf(a.Namespace, spec, pods.PodPattern()), len(pods.ReplicaSets) > 0
}
