package kayenta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
)

// fewPoints is the count below which Kayenta warns.
const fewPoints = 50

// standalone is the status of a series of judgements, and also its stored record.
type standalone struct {
	pipeline
	ExecutionStatus string            `json:"executionStatus"`
	User            string            `json:"user"`
	Stages          []stage           `json:"stageStatus"`
	Config          document          `json:"canaryConfig"`
	Request         standaloneRequest `json:"canaryAnalysisExecutionRequest"`
	Result          standaloneResult  `json:"canaryAnalysisExecutionResult,omitzero"`
}

type stage struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	Status      string `json:"status"`
	ExecutionID string `json:"executionId"`
}

type standaloneResult struct {
	Passed      bool             `json:"didPassThresholds"`
	HasWarnings bool             `json:"hasWarnings"`
	Message     string           `json:"canaryScoreMessage"`
	Scores      []float64        `json:"canaryScores"`
	Judgements  []intervalResult `json:"canaryExecutionResults"`
}

type intervalResult struct {
	ExecutionID     string    `json:"executionId"`
	ExecutionStatus string    `json:"executionStatus"`
	Result          *result   `json:"result"`
	Warnings        []string  `json:"warnings"`
	PairListID      string    `json:"metricSetPairListId,omitempty"`
	Start           time.Time `json:"judgementStartTimeIso"`
	StartMillis     int64     `json:"judgementStartTimeMillis"`
	End             time.Time `json:"judgementEndTimeIso"`
	EndMillis       int64     `json:"judgementEndTimeMillis"`
}

func standaloneKey(id string) records.Key { return records.Key{Kind: standaloneKind, ID: id} }

func (s *Service) startStandalone(r *http.Request) (any, error) {
	config, request, err := readStart[standaloneRequest](s, r)
	if err != nil {
		return nil, err
	}
	windows, err := request.windows(s.now())
	if err != nil {
		return nil, err
	}
	// The first window shows every fault but that of a window which has grown too long.
	j, err := s.prepare(r.Context(), config, request.over(windows[0]), r.URL.Query().Get("metricsAccountName"))
	if err == nil {
		_, err = request.over(windows[len(windows)-1]).scopesOf(cmp.Or(request.Scopes[0].Name, "default"))
	}
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	a := &standalone{pipeline: s.newPipeline(r, id, j.Provider), User: cmp.Or(r.URL.Query().Get("user"), "anonymous"), Stages: []stage{}, Config: config, Request: request}
	return map[string]string{"canaryAnalysisExecutionId": id}, s.saveStandalone(r.Context(), records.Head{Key: standaloneKey(id)}, a)
}

func (s *Service) saveStandalone(ctx context.Context, head records.Head, a *standalone) error {
	head.Running, a.ExecutionStatus = !a.Complete, strings.ToUpper(a.Status)
	_, err := s.Store.Put(ctx, head, nil, a)
	if errors.Is(err, records.ErrTooLarge) && len(a.Result.Judgements) > 0 {
		a.Result.Judgements = []intervalResult{}
		a.stop(s.now(), terminal, fmt.Errorf("the results so far: %w; raise analysisIntervalMins", err))
		return s.saveStandalone(ctx, head, a)
	}
	return err
}

func (s *Service) getStandalone(r *http.Request) (any, error) {
	var a standalone
	_, err := s.Store.Get(r.Context(), standaloneKey(r.PathValue("id")), &a)
	if !a.Complete {
		a.Result = standaloneResult{}
	}
	return a, wire.Missing(err, "execution", r.PathValue("id"))
}

func (s *Service) cancelStandalone(ctx context.Context, head records.Head, a *standalone) error {
	a.stop(s.now(), canceled, errors.New("the analysis was cancelled"))
	return s.saveStandalone(ctx, head, a)
}

func (a *standalone) stop(at time.Time, status string, cause error) {
	a.end(at, status, cause)
	a.Result.Passed, a.Result.Message = false, wire.Line(cause.Error())
	a.Result.Scores, a.Result.Judgements = append([]float64{}, a.Result.Scores...), append([]intervalResult{}, a.Result.Judgements...)
}

// runStandalone makes the next judgement, once its window is over.
func (s *Service) runStandalone(ctx context.Context, head records.Head, a *standalone) error {
	windows, err := a.Request.windows(a.StartTime)
	if err != nil || len(a.Stages) >= len(windows) {
		a.stop(s.now(), terminal, cmp.Or(err, errors.New("no interval is left to judge")))
		return s.saveStandalone(ctx, head, a)
	}
	next := windows[len(a.Stages)]
	if err := s.Store.Await(ctx, next.end); err != nil {
		return err
	}
	status, err := s.judgeInterval(ctx, a, next)
	if err != nil {
		return err
	}
	a.record(s.now(), status, next, len(a.Stages)+1 == len(windows))
	return s.saveStandalone(ctx, head, a)
}

// judgeInterval makes an execution whose ID follows from its place, so that replicas and restarts share it.
func (s *Service) judgeInterval(ctx context.Context, a *standalone, w window) (executionStatus, error) {
	id := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, a.ID, len(a.Stages))).String()
	if status, err := s.loadStatus(ctx, id); !isNotFound(err) {
		return status, err
	}
	e := &execution{Status: executionStatus{pipeline: a.pipeline, Config: a.Config, Request: a.Request.over(w)}}
	e.Status.ID, e.Status.Parent = id, a.ID
	var err error
	if e.Judgement, err = s.prepare(ctx, a.Config, e.Status.Request, a.MetricsAccount); err == nil {
		err = s.execute(ctx, records.Head{Key: executionKey(id)}, e)
	}
	// A fault of the config, or a full store, ends the analysis. After any other it tries again.
	if err != nil && !errors.Is(err, records.ErrConflict) && wire.StatusOf(err) < http.StatusInternalServerError {
		e.Status.end(s.now(), terminal, err)
		return e.Status, nil
	}
	return e.Status, err
}

// record takes in a judgement, and ends the analysis if that decides it.
func (a *standalone) record(at time.Time, status executionStatus, w window, last bool) {
	a.Stages = append(a.Stages, stage{"runCanary", fmt.Sprintf("Run Canary #%d", len(a.Stages)+1), strings.ToUpper(status.Status), status.ID})
	if status.Exception != nil {
		a.stop(at, terminal, errors.New(status.Exception.Details.Errors[0]))
		return
	}
	interval := intervalResult{
		ExecutionID: status.ID, ExecutionStatus: strings.ToUpper(status.Status), Result: status.Result, PairListID: status.PairListID,
		Warnings: []string{}, Start: w.start, StartMillis: w.start.UnixMilli(), End: w.end, EndMillis: w.end.UnixMilli(),
	}
	for _, metric := range status.Result.Judge.Results {
		if metric.Control.Stats.Count < fewPoints {
			interval.Warnings, a.Result.HasWarnings = []string{fmt.Sprintf("a metric has fewer than %d points, so the score is less reliable", fewPoints)}, true
		}
	}
	score, pass, marginal := status.Result.Judge.Score.Score, *a.Request.Thresholds.Pass, *a.Request.Thresholds.Marginal
	a.Result.Scores, a.Result.Judgements = append(a.Result.Scores, score), append(a.Result.Judgements, interval)
	switch {
	case score <= marginal:
		a.end(at, terminal, nil)
		a.Result.Message = fmt.Sprintf("the score %g is not above the marginal threshold of %g", score, marginal)
	case !last:
	case score < pass:
		a.end(at, succeeded, nil)
		a.Result.Message = fmt.Sprintf("the last score, %g, is below the pass threshold of %g", score, pass)
	default:
		a.end(at, succeeded, nil)
		a.Result.Passed, a.Result.Message = true, fmt.Sprintf("the last score, %g, meets the pass threshold of %g", score, pass)
	}
}
