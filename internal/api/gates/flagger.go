package gates

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
)

// sameTick bounds the time between two hooks that Flagger calls one after the other.
const sameTick = 30 * time.Second

// payload is what Flagger sends to every hook. It names a revision, but no attempt, step or weight.
type payload struct {
	Name      string      `json:"name"`
	Namespace string      `json:"namespace"`
	Phase     string      `json:"phase"`
	Checksum  string      `json:"checksum"`
	Metadata  wire.Values `json:"metadata"`
}

// hook returns a reply, which yes or no makes.
type hook func(context.Context, *gate, payload) (wire.Reply, error)

func yes(text string) wire.Reply {
	return wire.Reply{Status: http.StatusOK, Body: wire.Text(text + "\n")}
}

// no is a 409: Flagger takes 202 for a yes, and retries a 5xx and drops its text.
func no(text string) wire.Reply {
	return wire.Reply{Status: http.StatusConflict, Body: wire.Text(text + "\n")}
}

func (a Answer) reply(yesOn Action) wire.Reply {
	text := string(a.Verdict) + ": " + a.Summary + " (analysis " + a.Analysis + ")"
	if a.Action == yesOn {
		return yes(text)
	}
	return no(text)
}

const notStarted = "no analysis has started for this revision: add Haldane's pre-rollout hook, and release again"

// flagger finds the Canary's gate. One Canary has one, whatever its revision.
func (s *Service) flagger(answer hook) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		var p payload
		if err := wire.Read(r, &p); err != nil {
			return nil, err
		}
		if p.Name == "" || p.Namespace == "" {
			return nil, wire.Invalid("name and namespace: both are required, and Flagger normally sends them")
		}
		g, err := s.load(r.Context(), "flagger", p.Namespace, p.Name)
		if err != nil {
			return nil, err
		}
		return answer(r.Context(), g, p)
	}
}

func (g *gate) judges(p payload) bool { return g.Analysis != "" && g.Checksum == p.Checksum }

// preRollout starts an attempt. Flagger calls it at each interval until the canary has traffic.
func (s *Service) preRollout(ctx context.Context, g *gate, p payload) (wire.Reply, error) {
	fresh := &gate{head: g.head, Checksum: p.Checksum, Unrouted: true}
	if err := s.configureFlagger(ctx, fresh, p); err != nil {
		return wire.Reply{}, err
	}
	var err error
	if g.judges(p) && g.Proven.IsZero() {
		err = s.Analyses.Discard(ctx, g.Analysis)
	} else {
		_, err = s.Analyses.Cancel(ctx, g.Analysis, "cancelled, because Flagger started again")
	}
	if err != nil && !errors.Is(err, records.ErrNotFound) {
		return wire.Reply{}, err
	}
	a, err := s.begin(ctx, fresh)
	return yes("started analysis " + a.ID), err
}

// confirmTrafficIncrease opens once for the first traffic, without which there could be no evidence, and then once
// for each pass. The next step has an analysis of its own.
func (s *Service) confirmTrafficIncrease(ctx context.Context, g *gate, _ payload) (wire.Reply, error) {
	if g.Unrouted {
		g.Unrouted = false
		return yes("the canary may get its first traffic, so that it can be judged"), s.save(ctx, g)
	}
	a, err := s.look(ctx, g)
	if err == nil && a.Verdict == judge.Pass {
		a, err = s.Analyses.Settle(ctx, a)
	}
	switch {
	case err != nil:
	case a.Verdict == judge.Pass:
		g.Proven = s.Store.Now()
		_, err = s.begin(ctx, g)
	case s.Store.Now().Sub(g.Proven) < sameTick:
		g.Proven = g.Proven.Add(-sameTick)
		err = s.save(ctx, g)
	}
	return g.decide(a, s.Store.Now()).reply(Advance), err
}

// confirmPromotion opens while the verdict is a pass. At its last weight Flagger first asks for more traffic, adds
// none, and asks this straight after: the pass that it was just given answers both.
func (s *Service) confirmPromotion(ctx context.Context, g *gate, _ payload) (wire.Reply, error) {
	a, err := s.look(ctx, g)
	if a.Verdict == judge.Undecided && s.Store.Now().Sub(g.Proven) < sameTick {
		return yes("pass: the last step has just passed"), err
	}
	return g.decide(a, s.Store.Now()).reply(Advance), err
}

// rollback says yes only to a canary that must go. Flagger asks this first in a retry of the same revision too, and may
// never have called post-rollout. So a later yes needs a sign that the attempt goes on, which the other gates give.
func (s *Service) rollback(ctx context.Context, g *gate, p payload) (wire.Reply, error) {
	switch {
	case !g.judges(p):
		return no(notStarted), nil
	case !g.RolledBack.IsZero() && s.Store.Now().Sub(g.RolledBack) >= sameTick:
		return no("the last attempt was rolled back, and no other has started"), nil
	}
	a, err := s.look(ctx, g)
	answer := g.decide(a, s.Store.Now())
	if err == nil && answer.Action == RollBack && g.RolledBack.IsZero() {
		g.RolledBack = s.Store.Now()
		err = s.save(ctx, g)
	}
	return answer.reply(RollBack), err
}

// underWay wraps a hook that Flagger calls only in the course of an attempt.
func (s *Service) underWay(answer hook) hook {
	return func(ctx context.Context, g *gate, p payload) (wire.Reply, error) {
		if !g.judges(p) {
			return no(notStarted), nil
		}
		if !g.RolledBack.IsZero() {
			g.RolledBack = time.Time{}
			if err := s.save(ctx, g); err != nil {
				return wire.Reply{}, err
			}
		}
		return answer(ctx, g, p)
	}
}

// postRollout ends the attempt, so that its verdict is not held against the next.
func (s *Service) postRollout(ctx context.Context, g *gate, p payload) (wire.Reply, error) {
	if g.Analysis == "" {
		return yes("there was no analysis"), nil
	}
	a, found, err := s.current(ctx, g)
	switch {
	case !found:
	case a.Verdict != judge.Undecided:
		_, err = s.Analyses.Settle(ctx, a)
	case p.Phase == "Succeeded" && !g.Proven.IsZero():
		err = s.Analyses.Discard(ctx, a.ID) // it was begun for a step that never came
	default:
		_, err = s.Analyses.Cancel(ctx, a.ID, "cancelled, because Flagger ended the rollout")
	}
	return yes("the attempt is over"), cmp.Or(err, s.Store.Delete(ctx, g.head))
}

func (s *Service) configureFlagger(ctx context.Context, g *gate, p payload) error {
	request, err := p.request()
	if err != nil {
		return err
	}
	guessed := request.Canary.Matchers == ""
	if guessed {
		// The label that holds a pod's name is known only once the templates have been read.
		request.Canary, request.Main = analyses.Group{ReplicaSets: []string{"canary"}}, analyses.Group{ReplicaSets: []string{"primary"}}
	}
	if err := s.configure(ctx, g, request, Action(p.Metadata["onInconclusive"])); err != nil || !guessed {
		return err
	}
	return findByName(&g.Spec, cmp.Or(p.Metadata["deployment"], p.Name))
}
