// Package gates answers delivery tools that ask again and again whether a canary may go on: Argo Rollouts' web
// provider and Flagger's webhooks. Neither says which analysis it means, so a gate remembers.
package gates

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
)

const kind records.Kind = "gate"

// longestHold is how long an inconclusive canary is held before it is rolled back.
const longestHold = 24 * time.Hour

// Action is what the caller should do with its canary.
type Action string

// The actions.
const (
	Advance  Action = "advance"
	Hold     Action = "hold"
	RollBack Action = "rollback"
)

// Answer is a gate's word.
type Answer struct {
	Action   Action        `json:"action"`
	Verdict  judge.Verdict `json:"verdict"`
	Summary  string        `json:"summary"`
	Analysis string        `json:"analysis"`
}

// gate is the stored record.
type gate struct {
	Spec           analyses.Spec `json:"spec"`
	OnInconclusive Action        `json:"onInconclusive"`
	// Analysis is the ID of the present one.
	Analysis string `json:"analysis"`
	// Dark is when the caller was first told that there is no data.
	Dark time.Time `json:"dark,omitzero"`

	// The rest is Flagger's.
	Checksum string `json:"checksum,omitempty"`
	// Unrouted is set until the canary has been let have its first traffic.
	Unrouted bool `json:"unrouted,omitempty"`
	// Proven is when the last step passed, or zero if none has. A hold moves it back, so that the pass no longer counts as just given.
	Proven time.Time `json:"proven,omitzero"`
	// RolledBack is when Flagger was told to roll back, unless it has since shown that it did not hear.
	RolledBack time.Time `json:"rolledBack,omitzero"`

	head records.Head
}

// decide turns where an analysis stands into an action.
func (g *gate) decide(a analyses.Analysis, now time.Time) Answer {
	answer := Answer{Action: Hold, Verdict: a.Verdict, Summary: a.Summary, Analysis: a.ID}
	switch a.Verdict {
	case judge.Pass:
		answer.Action = Advance
	case judge.Fail:
		answer.Action = RollBack
	case judge.NoData:
		if deadline := g.Spec.NoDataDeadline; !g.Dark.IsZero() && now.Sub(g.Dark) >= time.Duration(deadline) {
			answer.Action, answer.Summary = RollBack, fmt.Sprintf("no data for %s: %s", deadline, a.Summary)
		}
	case judge.Inconclusive:
		if g.OnInconclusive == RollBack || now.Sub(a.Spec.From) > time.Duration(g.Spec.MaxDuration)+longestHold {
			answer.Action = RollBack
		}
	}
	return answer
}

// Service keeps the gates.
type Service struct {
	Store    *records.Store
	Analyses *analyses.Service
}

// Routes are the endpoints of both tools.
func (s *Service) Routes() []wire.Route {
	return []wire.Route{
		{Pattern: "POST /argo", Handle: measurement(s.argo)},
		{Pattern: "POST /argo/start", Handle: measurement(s.argoStart)},
		{Pattern: "POST /flagger/pre-rollout", Handle: s.flagger(s.preRollout)},
		{Pattern: "POST /flagger/confirm-traffic-increase", Handle: s.flagger(s.underWay(s.confirmTrafficIncrease))},
		{Pattern: "POST /flagger/confirm-promotion", Handle: s.flagger(s.underWay(s.confirmPromotion))},
		{Pattern: "POST /flagger/rollback", Handle: s.flagger(s.rollback)},
		{Pattern: "POST /flagger/post-rollout", Handle: s.flagger(s.postRollout)},
	}
}

// load returns the gate that belongs to an identity. If there is none, it has no analysis.
func (s *Service) load(ctx context.Context, identity ...any) (*gate, error) {
	if tenant := wire.TenantOf(ctx); tenant != "" {
		identity = append(identity, tenant)
	}
	text, err := json.Marshal(identity)
	if err != nil {
		return nil, err
	}
	g, key := &gate{}, records.Key{Kind: kind, ID: fmt.Sprintf("%x", sha256.Sum256(text))}
	if g.head, err = s.Store.Get(ctx, key, g); errors.Is(err, records.ErrNotFound) {
		g.head, err = records.Head{Key: key}, nil
	}
	return g, err
}

func (s *Service) save(ctx context.Context, g *gate) (err error) {
	g.head, err = s.Store.Put(ctx, g.head, nil, g)
	return err
}

func (s *Service) configure(ctx context.Context, g *gate, request analyses.Request, onInconclusive Action) (err error) {
	if g.OnInconclusive = cmp.Or(onInconclusive, Hold); g.OnInconclusive != Hold && g.OnInconclusive != RollBack {
		return wire.Invalid("onInconclusive: must be %s or %s", Hold, RollBack)
	}
	g.Spec, err = s.Analyses.Check(ctx, request)
	return err
}

// begin gives the gate a new analysis, which starts now, and saves it.
func (s *Service) begin(ctx context.Context, g *gate) (analyses.Analysis, error) {
	g.Spec.From, g.Spec.Held = s.Store.Now().Truncate(time.Second), true
	a, err := s.Analyses.Start(ctx, g.Spec)
	if err != nil {
		return a, err
	}
	g.Analysis, g.Dark = a.ID, time.Time{}
	if err = s.save(ctx, g); err != nil {
		_ = s.Analyses.Discard(ctx, a.ID) // failing that, it ends for want of a caller
	}
	return a, err
}

// current returns the gate's analysis, if it has one that still speaks for the canary.
func (s *Service) current(ctx context.Context, g *gate) (a analyses.Analysis, found bool, err error) {
	if a, err = s.Analyses.Get(ctx, g.Analysis); errors.Is(err, records.ErrNotFound) {
		return a, false, nil
	}
	recentFail := a.Verdict == judge.Fail && s.Store.Now().Sub(a.Ended) < analyses.Silence
	return a, err == nil && (a.State == analyses.Running || recentFail), err
}

// look returns where the gate's analysis stands, and begins one if there is none.
func (s *Service) look(ctx context.Context, g *gate) (analyses.Analysis, error) {
	a, found, err := s.current(ctx, g)
	if err != nil {
		return a, err
	}
	if !found {
		return s.begin(ctx, g)
	}
	var dark time.Time
	if a.Verdict == judge.NoData {
		dark = cmp.Or(g.Dark, s.Store.Now())
	}
	// Saving now and then also keeps a gate that is in use from expiring.
	if !dark.Equal(g.Dark) || s.Store.Now().Sub(g.head.Updated) > analyses.Silence {
		g.Dark = dark
		err = s.save(ctx, g)
	}
	return a, cmp.Or(err, s.Analyses.KeepAlive(ctx, a.ID))
}
