// Package datadog reads series through version 1 of Datadog's metrics API.
package datadog

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/internal/gather"
	"github.com/haldane-dev/haldane/providers/remote"
)

// mostPeriods keeps a query under the number of points at which Datadog makes the periods longer.
const mostPeriods = 250

type provider struct{ client *remote.Client }

// New returns a provider for one Datadog site. The endpoint's transport must add DD-API-KEY and DD-APPLICATION-KEY.
func New(endpoint providers.Endpoint) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	return provider{client}, err
}

type series struct {
	Tags []string `json:"tag_set"`
	// Points are the start of a period, in milliseconds, and its value.
	Points [][]*float64 `json:"pointlist"`
}

func (p provider) fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	parsed, err := dialect.Parse(providers.Datadog, query, dialect.ParseDatadog)
	if err != nil {
		return providers.Answer{}, err
	}
	_, groupBy, rest, err := gather.Split(query)
	if err != nil {
		return providers.Answer{}, err
	}
	period := max(query.Step.Truncate(time.Second), time.Second)
	sent, err := parsed.Narrow(query.Matchers, groupBy, period)
	if err != nil {
		return providers.Answer{}, err
	}
	answer, points := providers.Answer{Sent: []string{sent}}, gather.Points{}
	for from, end := gather.Periods(query, period); from.Before(end); from = from.Add(mostPeriods * period) {
		to := from.Add(min(end.Sub(from), mostPeriods*period))
		page, err := p.query(ctx, sent, from, to)
		if err == nil {
			err = collect(points, page, rest, from, to, period)
		}
		if err != nil {
			return answer, p.client.Failure(sent, err)
		}
	}
	answer.Series, err = points.PerPeriod(query)
	return answer, p.client.Failure(sent, err)
}

// collect puts each value at the end of its period.
func collect(points gather.Points, page []series, wanted gather.Filter, from, to time.Time, period time.Duration) error {
	for _, s := range page {
		labels := map[string]string{}
		for _, tag := range s.Tags {
			if key, value, _ := strings.Cut(tag, ":"); value != "N/A" {
				labels[key] = value
			}
		}
		if !wanted(labels) {
			continue
		}
		for _, point := range s.Points {
			if len(point) != 2 || point[0] == nil {
				return errors.New("a point is not a time and a value")
			}
			start := time.UnixMilli(int64(*point[0]))
			if start.Sub(from)%period != 0 {
				return fmt.Errorf("the points are not %s apart, as requested: make step a multiple of the metric's interval", period)
			}
			if point[1] != nil && !start.Before(from) && start.Before(to) {
				points.Add(labels, start.Add(period), *point[1])
			}
		}
	}
	return nil
}

func (p provider) query(ctx context.Context, sent string, from, to time.Time) ([]series, error) {
	request := remote.Request{Path: "api/v1/query", Params: url.Values{
		"query": {sent}, "from": {strconv.FormatInt(from.Unix(), 10)}, "to": {strconv.FormatInt(to.Unix(), 10)},
	}}
	var body struct {
		Status string   `json:"status"`
		Error  string   `json:"error"`
		Errors []string `json:"errors"`
		Series []series `json:"series"`
	}
	reason := func() string { return body.Error + strings.Join(body.Errors, "; ") }
	_, err := p.client.JSON(ctx, request, "Datadog's API", &body, reason)
	if err != nil {
		return nil, err
	}
	if body.Status != "ok" {
		return nil, errors.New("the answer is not from Datadog's API: check the address")
	}
	return body.Series, nil
}

// Interval is a minute, whatever the agent's: Datadog rations queries.
func (provider) Interval(_ context.Context, query providers.Query) (time.Duration, error) {
	if query.Kind == providers.Heartbeat {
		return 0, nil
	}
	return time.Minute, nil
}

// Missing asks for each metric over all hosts, which needs no permission beyond that for queries.
func (p provider) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	parsed, err := dialect.Parse(providers.Datadog, query, dialect.ParseDatadog)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, term := range parsed.Terms {
		// The metric must exist, with each tag that the query needs, and with one that tells its groups apart.
		needs := [][]string{{""}}
		for _, key := range term.NeededTags() {
			needs = append(needs, []string{key})
		}
		if pattern, _ := podPattern(query); pattern != "" {
			needs = append(needs, []string{replicaSetTag, query.PodLabel})
		}
		for _, keys := range needs {
			found, err := p.hasAny(ctx, term, keys, query)
			if err != nil {
				return nil, err
			}
			if !found {
				missing = append(missing, strings.TrimSuffix(term.Metric+" with the tag "+strings.Join(keys, " or "), " with the tag "))
				break
			}
		}
	}
	return missing, nil
}

func (p provider) hasAny(ctx context.Context, term dialect.DatadogTerm, keys []string, query providers.Query) (bool, error) {
	for _, key := range keys {
		sent := term.Anywhere(key, query.Within)
		if found, err := p.query(ctx, sent, query.From, query.To); len(found) > 0 || err != nil && !tagDisabled(err) {
			return err == nil, p.client.Failure(sent, err)
		}
	}
	return false, nil
}

// tagDisabled tells the refusal of a tag that an admin has not kept for the metric.
func tagDisabled(err error) bool { return err != nil && strings.Contains(err.Error(), "disabled_tags") }
