// Package analyses runs Haldane's analyses for the API's callers, and serves them under /v1.
//
// An analysis is written when it starts and when it ends. In between, each replica works it out from the metrics store.
package analyses

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/registry"
)

// Kind is the kind of an analysis's record.
const Kind records.Kind = "analysis"

// Silence is how long a held analysis goes on when nobody asks about it.
const Silence = 30 * time.Minute

// State says whether an analysis has ended. Only the verdict says how.
type State string

// The states.
const (
	Running   State = "running"
	Done      State = "done"
	Cancelled State = "cancelled"
)

// Brief is an analysis as a list shows it.
type Brief struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Tenant is the namespace whose token started it, if one did.
	Tenant  string        `json:"tenant,omitempty"`
	State   State         `json:"state"`
	Verdict judge.Verdict `json:"verdict"`
	Summary string        `json:"summary"`
	Created time.Time     `json:"created,omitzero"`
	Ended   time.Time     `json:"ended,omitzero"`
}

// Analysis is where an analysis stands. It is also the stored record.
type Analysis struct {
	Brief
	Spec    Spec           `json:"spec"`
	Step    judge.Duration `json:"step,omitempty"`
	Through time.Time      `json:"through,omitzero"`
	Result  judge.Result   `json:"result,omitzero"`
	Queries []string       `json:"queries,omitempty"`
}

// TemplateFinder returns the template of a name, or nil to fall back on the built-in ones.
type TemplateFinder func(ctx context.Context, namespace, name string) (*v1alpha1.AnalysisTemplate, error)

// Service starts, follows and ends analyses.
type Service struct {
	store     *records.Store
	providers *registry.Set
	templates TemplateFinder
	log       *zap.Logger
	// latest holds the analysis.Report of each running analysis, by ID.
	latest     sync.Map
	recordings chan struct{}
}

// New returns a service. Its analyses make progress only while a runner calls Work.
func New(records *records.Store, providers *registry.Set, templates TemplateFinder, log *zap.Logger) *Service {
	return &Service{store: records, providers: providers, templates: templates, log: log, recordings: make(chan struct{}, maxRecordings)}
}

func key(id string) records.Key { return records.Key{Kind: Kind, ID: id} }

// Start stores a new analysis.
func (s *Service) Start(ctx context.Context, spec Spec) (Analysis, error) {
	if err := s.checkShare(spec.Tenant); err != nil {
		return Analysis{}, err
	}
	a := Analysis{Spec: spec, Brief: Brief{
		ID: uuid.NewString(), Name: spec.Name, Tenant: spec.Tenant, State: Running, Verdict: judge.Undecided,
		Summary: "waiting for the metrics store", Created: s.store.Now().Truncate(time.Second),
	}}
	if _, err := s.store.Put(ctx, records.Head{Key: key(a.ID), Running: true}, a.Brief, a); err != nil {
		return Analysis{}, err
	}
	s.log.Info("analysis started", zap.String("id", a.ID), zap.String("name", a.Name))
	return a, nil
}

// Get returns where an analysis stands.
func (s *Service) Get(ctx context.Context, id string) (Analysis, error) {
	a, _, err := s.read(ctx, id)
	if err != nil {
		return Analysis{}, err
	}
	s.bringUpToDate(&a)
	return a, nil
}

// List returns every analysis, newest first.
func (s *Service) List() []Brief {
	briefs := []Brief{}
	for _, head := range s.store.List(Kind) {
		var a Analysis
		if json.Unmarshal(head.Summary, &a.Brief) == nil {
			s.bringUpToDate(&a)
			briefs = append(briefs, a.Brief)
		}
	}
	return briefs
}

// Again returns a new run of an analysis, which keeps its recording.
func (s *Service) Again(a Analysis) (*analysis.Run, error) {
	if a.State != Running {
		a.Spec.To = a.Through
	}
	return s.newRun(a.Spec, true)
}

// Now is the time by the service's clock.
func (s *Service) Now() time.Time { return s.store.Now() }

func (s *Service) bringUpToDate(a *Analysis) {
	latest, found := s.latest.Load(a.ID)
	if !found || a.State != Running {
		return
	}
	report := latest.(analysis.Report)
	if report.Result.Verdict == judge.Pass && a.Spec.Held && s.store.Now().After(report.Expires) {
		report.Result.Verdict, report.Result.Reason, report.Result.Summary = judge.NoData, judge.ReasonStale, "the metrics store has not answered recently"
	}
	if report.Result.Verdict == judge.Pass && !a.Spec.Held {
		report.Result.Verdict, report.Result.Summary = judge.Undecided, "so far, "+report.Result.Summary
	}
	a.take(report)
}

func (a *Analysis) take(report analysis.Report) {
	a.Verdict, a.Summary = report.Result.Verdict, wire.Line(report.Result.Summary)
	a.Step, a.Through, a.Result, a.Queries = judge.Duration(report.Step), report.Through, report.Result, report.Queries
}

// change rewrites a running analysis, and leaves one that has ended as it is.
func (s *Service) change(ctx context.Context, id string, edit func(*Analysis)) (Analysis, error) {
	for {
		a, head, err := s.read(ctx, id)
		if err != nil || a.State != Running {
			return a, err
		}
		edit(&a)
		if head.Running = a.State == Running; !head.Running {
			a.Ended = s.store.Now().Truncate(time.Second)
		}
		_, err = s.store.Put(ctx, head, a.Brief, a)
		if errors.Is(err, records.ErrTooLarge) {
			a.Queries = nil
			_, err = s.store.Put(ctx, head, a.Brief, a)
		}
		if err == nil && !head.Running {
			s.log.Info("analysis ended", zap.String("id", id), zap.String("name", a.Name), zap.String("state", string(a.State)),
				zap.String("verdict", string(a.Verdict)), zap.String("summary", a.Summary))
		}
		if !errors.Is(err, records.ErrConflict) {
			return a, err
		}
	}
}

// Cancel ends an analysis with no verdict. One that has ended keeps its own.
func (s *Service) Cancel(ctx context.Context, id, why string) (Analysis, error) {
	return s.change(ctx, id, func(a *Analysis) {
		s.bringUpToDate(a)
		a.State, a.Verdict, a.Summary = Cancelled, judge.Inconclusive, why
		if a.Result.Verdict != "" {
			a.Result = a.Result.Stopped()
			a.Result.Verdict = judge.Inconclusive
		}
	})
}

// Settle ends a held analysis as it stood when it was seen, unless it has ended otherwise since.
func (s *Service) Settle(ctx context.Context, seen Analysis) (Analysis, error) {
	return s.change(ctx, seen.ID, func(a *Analysis) {
		*a = seen
		a.State = Done
	})
}

// KeepAlive notes that a held analysis has been asked about. It writes at most once in a few minutes.
func (s *Service) KeepAlive(ctx context.Context, id string) (err error) {
	if head, _ := s.store.Head(key(id)); s.store.Now().Sub(head.Updated) > Silence/10 {
		_, err = s.change(ctx, id, func(*Analysis) {})
	}
	return err
}

// Discard deletes an analysis that is of no interest.
func (s *Service) Discard(ctx context.Context, id string) error {
	if head, found := s.store.Head(key(id)); found && head.Running {
		return s.store.Delete(ctx, head)
	}
	return nil
}
