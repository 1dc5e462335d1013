package analyses

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	maxWait = time.Minute
	// A recording is built in memory, so there are limits on how long one is and how many are built at once.
	maxRecordedSteps = 20_000
	maxRecordings    = 2
)

// Routes are Haldane's own API.
func (s *Service) Routes() []wire.Route {
	return []wire.Route{
		{Pattern: "POST /v1/analyses", Handle: s.start},
		{Pattern: "GET /v1/analyses", Handle: s.list},
		{Pattern: "GET /v1/analyses/{id}", Handle: s.get},
		{Pattern: "POST /v1/analyses/{id}/cancel", Handle: s.cancel},
		{Pattern: "GET /v1/analyses/{id}/recording", Handle: s.recording},
	}
}

func (s *Service) start(r *http.Request) (any, error) {
	var request Request
	if err := wire.ReadStrict(r, &request); err != nil {
		return nil, err
	}
	spec, err := s.Check(r.Context(), request)
	if err != nil {
		return nil, err
	}
	a, err := s.Start(r.Context(), spec)
	return wire.Reply{Status: http.StatusCreated, Body: a}, err
}

func (s *Service) list(r *http.Request) (any, error) {
	name, state := r.URL.Query().Get("name"), State(r.URL.Query().Get("state"))
	if !slices.Contains([]State{"", Running, Done, Cancelled}, state) {
		return nil, wire.Invalid("state: must be %s, %s or %s", Running, Done, Cancelled)
	}
	briefs := slices.DeleteFunc(s.listFor(wire.TenantOf(r.Context())), func(a Brief) bool { return cmp.Or(name, a.Name) != a.Name || cmp.Or(state, a.State) != a.State })
	page, err := wire.Page(r, briefs, 100, 1000)
	return map[string]any{"analyses": page, "total": len(briefs)}, err
}

func (s *Service) get(r *http.Request) (any, error) {
	id := r.PathValue("id")
	wait, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("wait"), "0"))
	if err != nil || wait < 0 || wait > maxWait {
		return nil, wire.Invalid("wait: must be a duration of at most 60s")
	}
	a, err := s.Get(r.Context(), id)
	if err != nil || a.State != Running || wait == 0 {
		return a, wire.Missing(err, "analysis", id)
	}
	for until := time.Now().Add(wait); time.Now().Before(until); {
		if head, _ := s.store.Head(key(id)); !head.Running || remote.Sleep(r.Context(), 50*time.Millisecond) != nil {
			break
		}
	}
	a, err = s.Get(r.Context(), id)
	return a, wire.Missing(err, "analysis", id)
}

func (s *Service) cancel(r *http.Request) (any, error) {
	a, err := s.Cancel(r.Context(), r.PathValue("id"), "cancelled by a caller")
	return a, wire.Missing(err, "analysis", r.PathValue("id"))
}

// recording reads the steps that were judged from the metrics store again, which keeps the records small.
func (s *Service) recording(r *http.Request) (any, error) {
	a, err := s.Get(r.Context(), r.PathValue("id"))
	switch {
	case err != nil:
		return nil, wire.Missing(err, "analysis", r.PathValue("id"))
	case a.Result.Steps == 0:
		return nil, wire.Errorf(http.StatusConflict, "no step has been judged: %s", a.Summary)
	case a.Result.Steps > maxRecordedSteps:
		return nil, wire.Errorf(http.StatusConflict, "its %d steps are over the limit of %d for a recording", a.Result.Steps, maxRecordedSteps)
	}
	select {
	case s.recordings <- struct{}{}:
		defer func() { <-s.recordings }()
	default:
		return nil, wire.Errorf(http.StatusTooManyRequests, "%d recordings are being read, which is the limit: try again", maxRecordings)
	}
	a.Spec.To = a.Through
	run, err := s.newRun(a.Spec, true)
	if err != nil {
		return nil, wire.Errorf(http.StatusConflict, "%w", err)
	}
	switch again := run.Advance(r.Context(), s.store.Now()).Result; {
	case again.Reason == judge.ReasonQueryFailed:
		return nil, wire.Errorf(http.StatusBadGateway, "%s", again.Summary)
	case again.Verdict == judge.NoData && (a.Verdict == judge.Pass || a.Verdict == judge.Fail):
		return nil, wire.Errorf(http.StatusGone, "the metrics store no longer has the data that was judged: %s", again.Summary)
	}
	recording := run.RecordingOf(a.Result)
	recording.Name = cmp.Or(a.Name, a.ID)
	return &recording, nil
}
