// Package dialect reads the queries of stores other than Prometheus, and narrows them to one group's pods.
// A query is taken apart and written anew, so nothing in it can undo the group's conditions.
package dialect

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/haldane-dev/haldane/providers"
)

// Check says what is wrong with a query, if anything. Its errors read on from the query's name.
func Check(language providers.Language, kind providers.Kind, text string) error {
	const maxLength = 4096
	if len(text) > maxLength {
		return fmt.Errorf("is longer than %d bytes: shorten it", maxLength)
	}
	if kind == providers.Histogram {
		return fmt.Errorf("cannot be a histogram, because %s has no buckets to read: use a mean of its sum and its count, or a gauge", language)
	}
	var err error
	switch language {
	case providers.Datadog:
		_, err = ParseDatadog(kind, text)
	case providers.CloudWatch:
		_, err = ParseInsights(kind, text)
	case providers.Kubernetes:
		_, err = ParseKubernetes(kind, text)
	case providers.JSON:
		if !IsName(text) {
			err = errors.New("must be the name of one of the JSON provider's queries, such as orders")
		}
	default:
		err = fmt.Errorf("is in the unknown language %.40q: use promql, datadog, cloudwatch, kubernetes or json", language)
	}
	return err
}

// Parse checks a query in a language, and then reads it with that language's parser.
func Parse[T any](language providers.Language, query providers.Query, parse func(providers.Kind, string) (T, error)) (T, error) {
	if err := Check(language, query.Kind, query.Expression); err != nil {
		return *new(T), fmt.Errorf("the query %s %w", query.Expression, err)
	}
	return parse(query.Kind, query.Expression)
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

// IsName tells whether a text can name a provider, or one of a JSON provider's queries.
func IsName(text string) bool { return plainName.MatchString(text) }

// Usage is a query of the Kubernetes provider.
type Usage struct {
	Metric    string // cpu, memory or restarts
	Container string // or empty for all
}

var usageQuery = regexp.MustCompile(`^\s*(cpu|memory|restarts)\s*(?:\{\s*container\s*=\s*"([a-z0-9-]+)"\s*\})?\s*$`)

// ParseKubernetes reads a query such as memory{container="app"}.
func ParseKubernetes(kind providers.Kind, text string) (Usage, error) {
	parts := usageQuery.FindStringSubmatch(text)
	if parts == nil || kind != providers.Gauge {
		return Usage{}, errors.New(`must be a gauge of cpu, memory or restarts, of all containers or of one, as in memory{container="app"}`)
	}
	return Usage{parts[1], parts[2]}, nil
}
