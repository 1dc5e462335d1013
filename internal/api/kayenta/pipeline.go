package kayenta

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
)

// The statuses of an execution. Succeeded means that the analysis ran, not that the canary passed.
const (
	running   = "running"
	succeeded = "succeeded"
	terminal  = "terminal"
	canceled  = "canceled"
)

// pipeline is what the statuses of both sorts of execution share.
type pipeline struct {
	Complete             bool       `json:"complete"`
	Status               string     `json:"status"`
	Exception            *exception `json:"exception,omitempty"`
	ID                   string     `json:"pipelineId"`
	Application          string     `json:"application"`
	Parent               string     `json:"parentPipelineExecutionId"`
	ConfigID             string     `json:"canaryConfigId,omitempty"`
	MetricsAccount       string     `json:"metricsAccountName,omitempty"`
	StorageAccount       string     `json:"storageAccountName"`
	ConfigurationAccount string     `json:"configurationAccountName"`
	BuildTimeMillis      int64      `json:"buildTimeMillis"`
	BuildTime            time.Time  `json:"buildTimeIso"`
	StartTimeMillis      int64      `json:"startTimeMillis"`
	StartTime            time.Time  `json:"startTimeIso"`
	EndTimeMillis        int64      `json:"endTimeMillis,omitempty"`
	EndTime              time.Time  `json:"endTimeIso,omitzero"`
}

// exception has the shape that Spinnaker shows.
type exception struct {
	Type    string `json:"exceptionType"`
	Details struct {
		Error  string   `json:"error"`
		Errors []string `json:"errors"`
	} `json:"details"`
}

func (s *Service) now() time.Time { return s.Store.Now().Truncate(time.Millisecond) }

func (s *Service) newPipeline(r *http.Request, id, provider string) pipeline {
	query, start := r.URL.Query(), s.now()
	return pipeline{
		Status: running, ID: id, ConfigID: r.PathValue("id"),
		Application: cmp.Or(query.Get("application"), "ad-hoc"), Parent: cmp.Or(query.Get("parentPipelineExecutionId"), "no-parent-pipeline-execution"),
		MetricsAccount: cmp.Or(query.Get("metricsAccountName"), provider), StorageAccount: cmp.Or(query.Get("storageAccountName"), storageAccount),
		ConfigurationAccount: cmp.Or(query.Get("configurationAccountName"), storageAccount),
		BuildTime:            start, BuildTimeMillis: start.UnixMilli(), StartTime: start, StartTimeMillis: start.UnixMilli(),
	}
}

func (p *pipeline) end(at time.Time, status string, cause error) {
	p.Complete, p.Status, p.EndTime = true, status, at
	p.EndTimeMillis = p.EndTime.UnixMilli()
	if cause != nil {
		p.Exception = &exception{Type: "HaldaneError"}
		p.Exception.Details.Error, p.Exception.Details.Errors = "The analysis could not run", []string{wire.Line(cause.Error())}
	}
}

func (s *Service) cancel(r *http.Request) (any, error) {
	ctx, id := r.Context(), r.PathValue("id")
	err := retry(ctx, id, ifRunning(s.Store, executionKind, s.cancelExecution))
	if isNotFound(err) {
		err = retry(ctx, id, ifRunning(s.Store, standaloneKind, s.cancelStandalone))
	}
	return struct{}{}, wire.Missing(err, "execution", id)
}

// retry repeats a read and write for as long as another writer comes between them.
func retry(ctx context.Context, id string, change func(context.Context, string) error) error {
	for {
		if err := change(ctx, id); !errors.Is(err, records.ErrConflict) {
			return err
		}
	}
}

// readStart reads a request to start an execution, with the config that its path names or that its body holds.
func readStart[T any](s *Service, r *http.Request) (d document, request T, err error) {
	if id := r.PathValue("id"); id != "" {
		if err = wire.Read(r, &request); err == nil {
			d, _, err = s.loadConfig(r.Context(), id)
		}
		return d, request, err
	}
	var both struct {
		Config  document `json:"canaryConfig"`
		Request T        `json:"executionRequest"`
	}
	if err = wire.Read(r, &both); err == nil && both.Config == nil {
		err = wire.Invalid("canaryConfig: put the config here, or its ID in the path")
	}
	return both.Config, both.Request, err
}
