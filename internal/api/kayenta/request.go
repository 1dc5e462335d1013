package kayenta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/convert/kayenta"
)

// maxPoints is the most steps in one side's window, which is also Prometheus's limit.
const maxPoints = 11_000

// executionRequest asks for one judgement.
type executionRequest struct {
	Scopes     map[string]scopePair `json:"scopes"`
	Thresholds kayenta.Thresholds   `json:"thresholds"`
	Metadata   json.RawMessage      `json:"metadata,omitempty"`
	SiteLocal  json.RawMessage      `json:"siteLocal,omitempty"`
}

type scopePair struct {
	Control    scope `json:"controlScope"`
	Experiment scope `json:"experimentScope"`
}

type scope struct {
	Scope    string `json:"scope"`
	Location string `json:"location,omitempty"`
	// Region is the location, as Argo Rollouts sent it before v1.9.
	Region string      `json:"region,omitempty"`
	Start  wire.Time   `json:"start"`
	End    wire.Time   `json:"end"`
	Step   json.Number `json:"step,omitempty"`
	Params wire.Values `json:"extendedScopeParams,omitempty"`
}

// step is a minute unless one is given, and zero if that is no whole number of seconds up to a week.
func (s scope) step() time.Duration {
	seconds, err := cmp.Or(s.Step, "60").Int64()
	if err != nil || seconds < 1 || seconds > int64(analyses.MaxWindow/time.Second) {
		return 0
	}
	return time.Duration(seconds) * time.Second
}

func (s scope) points() int { return int(s.End.Sub(s.Start.Time) / s.step()) }

func (s scope) variables() kayenta.Scope {
	return kayenta.Scope{Scope: s.Scope, Location: cmp.Or(s.Location, s.Region), Params: s.Params}
}

func (s scope) check() error {
	switch {
	case s.Start.IsZero() || s.End.IsZero():
		return errors.New("needs a start and an end, such as 2026-01-01T10:00:00Z")
	case s.End.Before(s.Start.Time):
		return errors.New("ends before it starts")
	case s.step() == 0:
		return errors.New("needs a step that is a whole number of seconds, such as 60")
	case s.points() > maxPoints:
		return fmt.Errorf("has over %d steps: raise step, or shorten the window", maxPoints)
	}
	return nil
}

func (r executionRequest) scopesOf(name string) (scopePair, error) {
	pair, found := r.Scopes[name]
	if !found {
		return pair, wire.Invalid("scopes: the config needs a scope named %.80q, which is missing: add it", name)
	}
	if err := pair.Control.check(); err != nil {
		return pair, wire.Invalid("scopes.%.80s.controlScope: %w", name, err)
	}
	if err := pair.Experiment.check(); err != nil {
		return pair, wire.Invalid("scopes.%.80s.experimentScope: %w", name, err)
	}
	return pair, nil
}

// judgement is a request that has been checked against its config, and is ready to run.
type judgement struct {
	Provider   string             `json:"provider"`
	Thresholds kayenta.Thresholds `json:"thresholds"`
	Window     time.Duration      `json:"window"`
	// Own is set for Haldane's judge, and Comparisons for Kayenta's.
	Own          *analyses.Spec     `json:"own,omitempty"`
	Comparisons  []comparison       `json:"comparisons,omitempty"`
	GroupWeights map[string]float64 `json:"groupWeights,omitempty"`
}

// comparison is one metric, with what to fetch for each side.
type comparison struct {
	Name       string             `json:"name"`
	Groups     []string           `json:"groups"`
	Settings   kayenta.Comparison `json:"settings"`
	Control    side               `json:"control"`
	Experiment side               `json:"experiment"`
}

type side struct {
	Query string `json:"query"`
	Scope scope  `json:"scope"`
}

// prepare finds every fault that can be found without a query.
func (s *Service) prepare(ctx context.Context, d document, request executionRequest, account string) (j judgement, err error) {
	config, err := d.parse()
	if err != nil {
		return j, err
	}
	if j.Thresholds = request.Thresholds; j.Thresholds.Pass == nil || j.Thresholds.Marginal == nil {
		return j, wire.Invalid(`thresholds: set both, as in {"pass": 95, "marginal": 75}`)
	}
	if j.Provider, err = s.providerOf(account); err != nil {
		return j, err
	}
	switch config.Judge.Name {
	case "", kayenta.NetflixJudge:
		err = j.prepareComparisons(config, request)
	case haldaneJudge:
		err = s.prepareOwn(ctx, &j, config, request)
	default:
		err = wire.Invalid("judge.name: %.80q is unknown: use %s or %s", config.Judge.Name, kayenta.NetflixJudge, haldaneJudge)
	}
	return j, err
}

func (j *judgement) prepareComparisons(config *kayenta.Config, request executionRequest) error {
	if len(config.Metrics) == 0 {
		return wire.Invalid("metrics: the config has none, so nothing could be judged")
	}
	j.GroupWeights = config.Classifier.GroupWeights
	for _, metric := range config.Metrics {
		if metric.ScopeName == "" {
			return wire.Invalid("the metric %.80q: scopeName: name one of the request's scopes, usually default", metric.Name)
		}
		pair, err := request.scopesOf(metric.ScopeName)
		if err != nil {
			return err
		}
		c := comparison{Name: metric.Name, Groups: append([]string{}, metric.Groups...), Settings: metric.Analysis.Canary}
		c.Control.Scope, c.Experiment.Scope = pair.Control, pair.Experiment
		for _, side := range []*side{&c.Control, &c.Experiment} {
			if side.Query, err = config.PromQL(metric.Query, side.Scope.variables()); err != nil {
				return wire.Invalid("the metric %.80q: %w", metric.Name, err)
			}
			side.Scope = scope{Start: side.Scope.Start, End: side.Scope.End, Step: side.Scope.Step}
		}
		j.Comparisons, j.Window = append(j.Comparisons, c), max(j.Window, pair.Control.End.Sub(pair.Control.Start.Time))
	}
	return nil
}
