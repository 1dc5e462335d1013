package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/remote"
)

// mostPoints is how many steps one range query asks for. Prometheus refuses over 11,000.
const mostPoints = 10_000

// overLimit matches how Prometheus, Thanos, Cortex and Amazon's service, Mimir and VictoriaMetrics refuse a query that reads too much.
const overLimit = `too many samples|exceeded (chunks|samples|bytes) limit|` +
	`hit the (max number of chunks|aggregated \w+ size) limit|query time range exceeds the limit|` +
	`err-mimir-max-(chunks|estimated|total-query-length|query-length)|maxSamplesPer|maxPointsPerTimeseries`

// stream is one series of a matrix.
type stream struct {
	Labels     model.Metric                `json:"metric"`
	Values     samples                     `json:"values"`
	Histograms []model.SampleHistogramPair `json:"histograms"`
}

// samples are most of an answer. The library's own decoding of a pair would start a second decoder for each.
type samples []model.SamplePair

func (s *samples) UnmarshalJSONFrom(from *jsontext.Decoder) error {
	if from.PeekKind() != '[' {
		return json.UnmarshalDecode(from, (*[]model.SamplePair)(s))
	}
	_, err := from.ReadToken()
	for err == nil && from.PeekKind() != ']' {
		var pair jsontext.Value
		if pair, err = from.ReadValue(); err == nil {
			err = s.add(pair)
		}
	}
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

func (s *samples) add(pair jsontext.Value) error {
	inner, isList := bytes.CutPrefix(pair, []byte("["))
	at, value, isPair := bytes.Cut(bytes.TrimSuffix(inner, []byte("]")), []byte(","))
	if !isList || !isPair {
		return errors.New("a sample must be a time with a value")
	}
	var sample model.SamplePair
	err := errors.Join(sample.Timestamp.UnmarshalJSON(bytes.TrimSpace(at)), sample.Value.UnmarshalJSON(bytes.TrimSpace(value)))
	*s = append(*s, sample)
	return err
}

// rawSamples sends a range selector. Prometheus 2 includes the range's left edge and 3 does not; here it never is.
func (p *provider) rawSamples(ctx context.Context, sent string, from, to time.Time) ([]stream, error) {
	return p.matrix(ctx, "query", url.Values{"query": {sent}, "time": {seconds(to)}}, from, to)
}

// eachStep computes an expression at the end of each step of the query's window.
func (p *provider) eachStep(ctx context.Context, sent string, query providers.Query) ([]stream, error) {
	all, err := p.eachStepOfAnyType(ctx, sent, query)
	if err != nil {
		return nil, err
	}
	return all, p.client.Failure(sent, refuseNative(all))
}

func (p *provider) eachStepOfAnyType(ctx context.Context, sent string, query providers.Query) ([]stream, error) {
	if query.Step <= 0 {
		return nil, fmt.Errorf("the query %s has no step", sent)
	}
	var all []stream
	places := map[string]int{}
	for from := query.From; from.Before(query.To); {
		to, step, victoria := from.Add(min(query.To.Sub(from), mostPoints*query.Step)), query.Step, p.victoria.Load()
		if victoria {
			to, step = victoriaPage(from, to, step, time.Now())
		}
		page, err := p.matrix(ctx, "query_range", url.Values{
			"query": {sent},
			"start": {seconds(from.Add(query.Step))},
			"end":   {seconds(to)},
			"step":  {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
		}, from, to)
		if err != nil {
			return nil, err
		}
		if p.victoria.Load() != victoria {
			continue
		}
		for _, s := range page {
			if i, seen := places[s.Labels.String()]; seen {
				all[i].Values, all[i].Histograms = append(all[i].Values, s.Values...), append(all[i].Histograms, s.Histograms...)
			} else {
				places[s.Labels.String()], all = len(all), append(all, s)
			}
		}
		from = to
	}
	return all, nil
}

func (p *provider) matrix(ctx context.Context, endpoint string, form url.Values, from, to time.Time) ([]stream, error) {
	var data struct {
		ResultType string   `json:"resultType"`
		Result     []stream `json:"result"`
	}
	err := p.evaluate(ctx, endpoint, form, &data)
	if err == nil && data.ResultType != "matrix" {
		err = errors.New("it answered with a result that is not a matrix")
	}
	if err != nil {
		return nil, p.client.Failure(form.Get("query"), err)
	}
	for i, s := range data.Result {
		data.Result[i].Values = within(s.Values, from, to, func(v model.SamplePair) model.Time { return v.Timestamp })
		data.Result[i].Histograms = within(s.Histograms, from, to, func(h model.SampleHistogramPair) model.Time { return h.Timestamp })
	}
	return slices.DeleteFunc(data.Result, func(s stream) bool { return len(s.Values)+len(s.Histograms) == 0 }), nil
}

// within keeps the samples in (from, to], each later than the last.
func within[T any](samples []T, from, to time.Time, timeOf func(T) model.Time) []T {
	kept, last := samples[:0], model.Time(from.UnixMilli())
	for _, sample := range samples {
		if at := timeOf(sample); at > last && at <= model.Time(to.UnixMilli()) {
			kept, last = append(kept, sample), at
		}
	}
	return kept
}

// evaluate sends a query.
func (p *provider) evaluate(ctx context.Context, endpoint string, form url.Values, data any) error {
	form.Set("timeout", strconv.FormatFloat(p.client.Timeout().Seconds(), 'f', -1, 64))
	if p.victoria.Load() {
		form.Set("nocache", "1")
	}
	return p.call(ctx, remote.Request{
		Path: "api/v1/" + endpoint, Body: []byte(form.Encode()), Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}, data)
}

// call sends one request, and decodes the answer's data.
func (p *provider) call(ctx context.Context, request remote.Request, data any) error {
	envelope := struct {
		Status    string   `json:"status"`
		Error     string   `json:"error"`
		Warnings  []string `json:"warnings"`
		IsPartial bool     `json:"isPartial"` // from VictoriaMetrics
		Data      any      `json:"data"`
	}{Data: data}
	response, err := p.client.JSON(ctx, request, "Prometheus's API", &envelope, func() string { return envelope.Error })
	if response.Header(victoriaHeader) != "" {
		p.victoria.Store(true)
	}
	// Thanos, and Prometheus before 2.54, put hints about the query among the warnings.
	envelope.Warnings = slices.DeleteFunc(envelope.Warnings, func(text string) bool { return strings.HasPrefix(text, "PromQL info") })
	switch {
	case envelope.Error != "" && regexp.MustCompile(overLimit).MatchString(envelope.Error):
		return fmt.Errorf("%w: %s", providers.ErrTooLarge, response.Quote(envelope.Error))
	case err != nil:
		return err
	case envelope.Status != "success":
		return errors.New("the answer is not from Prometheus's API: check the address")
	case len(envelope.Warnings) > 0:
		return fmt.Errorf("the data may be partial, because the store sent a warning: %s", response.Quote(envelope.Warnings[0]))
	case envelope.IsPartial:
		return errors.New("the data is partial, because some of the store's nodes did not answer")
	}
	return nil
}

func seconds(t time.Time) string { return model.Time(t.UnixMilli()).String() }
