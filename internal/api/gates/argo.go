package gates

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
)

// argoRequest is one measurement. Its JSON names the stored gate, so a new field, here or in Request, needs omitzero.
type argoRequest struct {
	analyses.Request
	OnInconclusive Action `json:"onInconclusive"`
	// Background keeps one analysis going after a pass, for as long as the rollout lasts.
	Background bool `json:"background"`
}

// measurement reads the body, and leaves its fields to the answer.
func measurement(answer func(context.Context, json.RawMessage) (Answer, error)) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		var body json.RawMessage
		if err := wire.Read(r, &body); err != nil {
			return nil, err
		}
		return answer(r.Context(), body)
	}
}

// readArgo returns a request with its gate. Argo names no run, so the request itself is the gate's identity.
func (s *Service) readArgo(ctx context.Context, body json.RawMessage) (request argoRequest, g *gate, err error) {
	if err := wire.DecodeStrict(body, &request); err != nil {
		return request, nil, err
	}
	if !request.From.IsZero() || !request.To.IsZero() {
		return request, nil, wire.Invalid("from and to: are not allowed, because a gate starts judging at its first measurement: remove them, or use /v1/analyses")
	}
	g, err = s.load(ctx, "argo", request)
	return request, g, err
}

// argoStart answers the metric that a run measures once, before it asks for a verdict. Argo tells nobody that a person
// has aborted a run, so without this a retry would be given that run's analysis.
//
// A bad request fails the run. As an error it would be tried again like an outage, and Argo would not show its text.
func (s *Service) argoStart(ctx context.Context, body json.RawMessage) (Answer, error) {
	answer, err := s.restartArgo(ctx, body)
	if err != nil && wire.StatusOf(err) == http.StatusBadRequest {
		return Answer{Action: RollBack, Verdict: judge.NoData, Summary: "the analysis cannot start: " + wire.Line(err.Error())}, nil
	}
	return answer, err
}

func (s *Service) restartArgo(ctx context.Context, body json.RawMessage) (Answer, error) {
	request, g, err := s.readArgo(ctx, body)
	if err != nil {
		return Answer{}, err
	}
	if err := s.configure(ctx, g, request.Request, request.OnInconclusive); err != nil {
		return Answer{}, err
	}
	if _, err := s.Analyses.Cancel(ctx, g.Analysis, "cancelled, because Argo started again"); err != nil && !errors.Is(err, records.ErrNotFound) {
		return Answer{}, err
	}
	a, err := s.begin(ctx, g)
	return g.decide(a, s.Store.Now()), err
}

// argo answers one measurement. An answer that ends the run is given once: the next step sends the same request, and
// must find evidence of its own.
//
// A fault is never answered with 200, which Argo would call a success if the template had no conditions.
func (s *Service) argo(ctx context.Context, body json.RawMessage) (Answer, error) {
	request, g, err := s.readArgo(ctx, body)
	if err != nil {
		return Answer{}, err
	}
	_, underway, err := s.current(ctx, g)
	if err == nil && !underway {
		err = s.configure(ctx, g, request.Request, request.OnInconclusive)
	}
	if err != nil {
		return Answer{}, err
	}
	a, err := s.look(ctx, g)
	if err != nil {
		return Answer{}, err
	}
	if answer := g.decide(a, s.Store.Now()); answer.Action == Hold || answer.Action == Advance && request.Background {
		return answer, nil
	}
	if a, err = s.Analyses.Settle(ctx, a); err != nil {
		return Answer{}, err
	}
	return g.decide(a, s.Store.Now()), s.Store.Delete(ctx, g.head)
}
