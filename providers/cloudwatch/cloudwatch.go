// Package cloudwatch reads series from Amazon CloudWatch, through Metrics Insights and the JSON protocol.
package cloudwatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/internal/gather"
	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	// period is the finest that Metrics Insights has.
	period = time.Minute
	// mostSeries is where Metrics Insights cuts an answer short.
	mostSeries = 500
)

type provider struct{ client *remote.Client }

// New returns a provider for one region. The endpoint's transport must sign each request for the service "monitoring".
func New(endpoint providers.Endpoint) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	return provider{client}, err
}

type message struct{ Code, Value string }

type result struct {
	Label, StatusCode  string
	Timestamps, Values []float64
	Messages           []message
}

// page is an answer of either action, or an error.
type page struct {
	MetricDataResults []result
	Metrics           []struct{}
	Messages          []message
	NextToken         string
	Type              string `json:"__type"`
	Message           string
}

func (p provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if query.Kind == providers.Heartbeat {
		return providers.Answer{}, nil
	}
	parsed, err := dialect.Parse(providers.CloudWatch, query, dialect.ParseInsights)
	if err != nil {
		return providers.Answer{}, err
	}
	equal, groupBy, rest, err := gather.Split(query)
	if err != nil {
		return providers.Answer{}, err
	}
	sent := parsed.Narrow(equal, groupBy)
	answer := providers.Answer{Sent: []string{sent}}
	from, to := gather.Periods(query, period)
	if !from.Before(to) {
		return answer, nil
	}
	points := gather.Points{}
	results, err := p.metricData(ctx, sent, from, to)
	if err == nil {
		err = collect(points, results, groupBy, rest)
	}
	if err == nil {
		answer.Series, err = points.PerPeriod(query)
	}
	return answer, p.client.Failure(sent, err)
}

// metricData returns every page of a query, or an error if any part is lacking.
func (p provider) metricData(ctx context.Context, sent string, from, to time.Time) ([]result, error) {
	var results []result
	labels := map[string]bool{}
	err := p.eachPage(ctx, "GetMetricData", map[string]any{
		"StartTime": from.Unix(), "EndTime": to.Unix(), "ScanBy": "TimestampAscending",
		"MetricDataQueries": []any{map[string]any{"Id": "q", "Expression": sent, "Period": int(period.Seconds())}},
	}, func(next *page, quote func(string) string) (bool, error) {
		if next.MetricDataResults == nil {
			return false, errors.New("the answer is not from CloudWatch's API: check the address")
		}
		messages := next.Messages
		for _, r := range next.MetricDataResults {
			labels[r.Label], messages = true, append(messages, r.Messages...)
			if r.StatusCode != "Complete" && (r.StatusCode != "PartialData" || next.NextToken == "") {
				messages = append(messages, message{Code: cmp.Or(r.StatusCode, "no status")})
			}
		}
		if len(messages) > 0 {
			return false, fmt.Errorf("the data may be partial, because CloudWatch reported: %s", quote(messages[0].Code+" "+messages[0].Value))
		}
		if len(labels) >= mostSeries {
			return false, fmt.Errorf("%w: the data may be partial, because CloudWatch returns at most %d series: narrow the query with WHERE", providers.ErrTooLarge, mostSeries)
		}
		results = append(results, next.MetricDataResults...)
		return true, nil
	})
	return results, err
}

// collect puts each value at the end of its minute. A result's label is the values of groupBy, with spaces between.
func collect(points gather.Points, results []result, groupBy []string, wanted gather.Filter) error {
	for _, r := range results {
		values := []string{r.Label}[:min(len(groupBy), 1)]
		if len(groupBy) > 1 {
			values = strings.Fields(r.Label)
		}
		switch {
		case len(r.Timestamps) != len(r.Values):
			return errors.New("a series has different numbers of values and timestamps")
		case len(r.Values) == 0:
			continue
		case len(values) != len(groupBy):
			return fmt.Errorf("the label %.100q does not have one value for each of %s: if a dimension's value has spaces, match it only with =", r.Label, strings.Join(groupBy, ", "))
		}
		labels := map[string]string{}
		for i, value := range values {
			if value != "Other" { // the series that lack the dimension
				labels[groupBy[i]] = value
			}
		}
		if wanted(labels) {
			for i, start := range r.Timestamps {
				points.Add(labels, time.Unix(int64(start), 0).Add(period), r.Values[i])
			}
		}
	}
	return nil
}

// eachPage calls an action until it has no more pages, or until read wants no more.
func (p provider) eachPage(ctx context.Context, action string, input map[string]any, read func(*page, func(string) string) (more bool, err error)) error {
	for range remote.MaxPages {
		body, err := json.Marshal(input)
		if err != nil {
			return err
		}
		request := remote.Request{Path: "/", Body: body, Header: http.Header{
			"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"GraniteServiceVersion20100801." + action},
		}}
		var next page
		response, err := p.client.JSON(ctx, request, "CloudWatch's API", &next, func() string {
			return strings.TrimSpace(next.Type[strings.LastIndex(next.Type, "#")+1:] + " " + next.Message)
		})
		if err != nil {
			return err
		}
		if more, err := read(&next, response.Quote); !more || next.NextToken == "" {
			return err
		}
		input["NextToken"] = next.NextToken
	}
	return fmt.Errorf("%w (over %d pages)", providers.ErrTooLarge, remote.MaxPages)
}

func (provider) Interval(_ context.Context, query providers.Query) (time.Duration, error) {
	if query.Kind == providers.Heartbeat {
		return 0, nil
	}
	return period, nil
}

// Missing asks the list of metrics, which covers the last two weeks.
func (p provider) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	parsed, err := dialect.Parse(providers.CloudWatch, query, dialect.ParseInsights)
	if err != nil {
		return nil, err
	}
	name, input := parsed.Metric+" in "+parsed.Namespace, map[string]any{"Namespace": parsed.Namespace, "MetricName": parsed.Metric}
	var dimensions []any
	for _, m := range query.Within {
		dimensions = append(dimensions, map[string]string{"Name": m.Label, "Value": m.Value})
	}
	needed := slices.Compact(slices.Sorted(slices.Values(parsed.NeededDimensions)))
	for _, dimension := range needed {
		if !slices.ContainsFunc(query.Within, func(m providers.Matcher) bool { return m.Label == dimension }) {
			dimensions = append(dimensions, map[string]string{"Name": dimension})
		}
	}
	if len(needed) > 0 {
		name += " with " + strings.Join(needed, " and ")
	}
	if len(dimensions) > 0 {
		input["Dimensions"] = dimensions
	}
	var found bool
	err = p.eachPage(ctx, "ListMetrics", input, func(next *page, _ func(string) string) (bool, error) {
		found = len(next.Metrics) > 0
		return !found, nil
	})
	if err != nil || found {
		return nil, p.client.Failure("for the list of "+name, err)
	}
	return []string{name}, nil
}
