// Package providers says what an analysis asks of a metrics store. Providers return series and never judge.
package providers

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// Provider reads one metrics store. It is safe for concurrent use.
// An answer is whole or it is an error, which names the query as sent and holds no secret.
type Provider interface {
	// Fetch returns a query's series. None is not an error. Sent is filled in even beside an error.
	Fetch(ctx context.Context, query Query) (Answer, error)

	// Interval returns how often the series behind a query were sampled shortly before query.To,
	// or zero if there are too few samples to tell.
	Interval(ctx context.Context, query Query) (time.Duration, error)

	// Missing names the metrics in a query of which the store has no series in the query's window,
	// for any pod at all. One that lacks a label which the query needs is named with it: "x with the label code".
	Missing(ctx context.Context, query Query) ([]string, error)
}

// Planner is a Provider that can say something of a query before it is sent.
type Planner interface {
	// Plan returns how long the query's samples take to reach the store, or zero if that is not known.
	// It returns an error if the query could never be answered.
	Plan(query Query) (delay time.Duration, err error)
}

// Plan asks a provider that is a Planner. One that wraps another must pass Plan on through this.
func Plan(provider Provider, query Query) (delay time.Duration, err error) {
	if planner, ok := provider.(Planner); ok {
		return planner.Plan(query)
	}
	return 0, nil
}

// Endpoint says how to reach a store.
type Endpoint struct {
	// Address is the store's URL, such as http://prometheus.monitoring:9090. It may hold a path, and a
	// user and password for basic authentication.
	Address string
	// Transport sends the requests, and adds any other credentials. The default is like http.DefaultTransport.
	Transport http.RoundTripper
	// Timeout bounds each request, with its retries. The default is 20 s.
	Timeout time.Duration
	// Attempts is how often a request is sent at most. The default is 3.
	Attempts int
	// RequestsPerSecond, if set, limits the rate of requests.
	RequestsPerSecond float64
	// Concurrency is how many requests may be under way at once. The default is 256.
	Concurrency int
	// MaxResponseBytes bounds each answer, uncompressed. The default is 32 MiB.
	MaxResponseBytes int64
	// Addresses, if set, finds the pods of series that have only an address, where the store itself does not say.
	Addresses ListAddresses
}

// ListAddresses lists a namespace's running pods.
type ListAddresses func(ctx context.Context, namespace string) ([]PodAddress, error)

// PodAddress is where a pod has been since it started.
type PodAddress struct {
	Pod, IP string
	Since   time.Time
}

// ErrTooLarge marks an answer that was refused for its size. A shorter window may succeed.
var ErrTooLarge = errors.New("the answer is too large")

// Language is what a query is written in. Each type of provider reads one.
type Language string

// The languages. The empty Language is PromQL.
const (
	PromQL     Language = "promql"
	Datadog    Language = "datadog"
	CloudWatch Language = "cloudwatch"
	Kubernetes Language = "kubernetes"
	JSON       Language = "json"
)

// Kind is the sort of series that a query asks for.
type Kind int

// The kinds of query.
const (
	// Counter asks for running totals, as they were sampled, or else for Deltas.
	Counter Kind = iota + 1
	// Histogram asks for running bucket counts, as they were sampled.
	Histogram
	// Gauge asks for levels. A value is never returned twice because no newer one arrived.
	Gauge
	// Heartbeat asks when each source was read, and has no expression. A sample's value is when the
	// source's process started, in Unix seconds; zero if that is not known; or NaN if the read failed.
	// A store that cannot tell returns no series.
	Heartbeat
	// Verbatim asks for the expression just as it is written, computed at the end of each step, with no matchers
	// added and old samples carried forward. It serves Kayenta's API, and only PromQL has it.
	Verbatim
	// Inventory asks which series of a selector exist at To. It returns one for each metric and each set of values of the
	// labels to Keep, whose sample counts them. Only PromQL has it.
	Inventory
)

// Query asks for one group's series in the window after From, up to and including To.
type Query struct {
	Provider  string   // the name of the provider to ask, or empty for the default
	Language  Language // what Expression is written in
	Namespace string   // on whose behalf it is asked, or empty if on no namespace's
	// Trusted is set if an admin wrote the query, so that it may read outside Namespace.
	Trusted bool
	// Unattended is set on a query that is repeated at rest, for which no request may be made of Kubernetes.
	Unattended bool
	// Within bounds the series among which Missing looks.
	Within []Matcher

	Kind       Kind
	Expression string    // as the template has it, in the store's own language
	Matchers   []Matcher // select the group
	PodLabel   string    // empty for a metric that belongs to no pod
	// Aliases are heeded by promql.WithAliases, and by no provider.
	Aliases  *Aliases
	From, To time.Time
	Step     time.Duration // divides the window; a gauge is computed at the end of each step

	// MaxSeries, if set, lets the provider refuse with ErrTooManySeries a metric that has more counters or histograms than that.
	MaxSeries int
	// Summed lets the store add up the counters or histograms of one source that agree in the labels to Keep.
	// A store that always adds them up keeps those labels only if Summed is not set.
	Summed bool
	Keep   []string
}

// Matcher is a condition on one label.
type Matcher struct {
	Label    string
	Operator Operator
	Value    string
}

// Operator is how a Matcher compares. A regular expression is in RE2 syntax, and must match the whole value.
type Operator string

// The operators.
const (
	Equal      Operator = "="
	NotEqual   Operator = "!="
	Matches    Operator = "=~"
	NotMatches Operator = "!~"
)

// Answer is what a store returned.
type Answer struct {
	Series []Series // in a repeatable order
	Sent   []string // the queries as the store received them
}

// Series is the samples of one series, or of one histogram, of one pod.
type Series struct {
	ID      string // tells it from the other series of the answer, now and later
	Labels  map[string]string
	Pod     string
	Source  Source
	Bounds  []float64 // a histogram's finite upper bounds, rising
	Samples []Sample  // oldest first
	// Deltas marks a counter whose samples are not running totals: each counts the events since the one before.
	Deltas bool
	// Summed marks the sum of several series. It falls when one of them ends, which is no reset.
	Summed bool
	// HasSum marks a histogram whose samples have a Sum. One with no Bounds has only that and its count.
	HasSum bool
}

// Sample is a series' value at one time.
type Sample struct {
	Time  time.Time
	Value float64 // may be NaN or infinite
	// Buckets are a histogram's counts at or below each bound, and then the count of everything.
	Buckets []float64
	// Sum is the running total of a histogram's observations, or NaN if this sample lacks it.
	Sum float64
}
