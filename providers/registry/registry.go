// Package registry opens the providers that an admin has configured, and sends each query to the one that it names.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
)

// Set is the configured providers. It is itself a Provider, which passes each query on.
type Set struct {
	byName   map[string]member
	fallback string // the default's name, if there is one
	// claimed is the namespace that a query on behalf of none is confined to, if any.
	claimed string
	// Observe, if set before the first query, is told of each one that a provider answered or failed.
	Observe func(provider string, took time.Duration, err error)
}

// member is one provider of a Set, with what the admin has said of it.
type member struct {
	providers.Provider
	name        string
	language    providers.Language
	namespaces  []string // nil is all
	confinement confinement
	// claimed is the Set's.
	claimed string
	// labels are the store's own names for the labels namespace and pod.
	labels map[string]string
	delay  time.Duration
	shares *shares
}

var (
	_ providers.Provider = (*Set)(nil)
	_ providers.Planner  = (*Set)(nil)
)

// Names lists the providers in order.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// WithDefault returns the set with another default provider. The empty name keeps the default.
func (s *Set) WithDefault(name string) (providers.Provider, error) {
	if _, known := s.byName[name]; name != "" && !known {
		return nil, s.unknown(name)
	}
	return &Set{byName: s.byName, fallback: cmp.Or(name, s.fallback), claimed: s.claimed, Observe: s.Observe}, nil
}

func (s *Set) unknown(name string) error {
	if len(s.byName) == 0 {
		return errNone
	}
	return fmt.Errorf("there is no provider named %.63q: use one of %s", name, strings.Join(s.Names(), ", "))
}

var errNone = errors.New("no metrics store is configured: set --prometheus URL or --providers FILE")

// choose finds the provider for a query, if the query may use it.
func (s *Set) choose(query providers.Query) (member, error) {
	name, language := query.Provider, cmp.Or(query.Language, providers.PromQL)
	if name == "" {
		var err error
		if name, err = s.defaultFor(language); err != nil {
			return member{}, err
		}
	}
	switch chosen, known := s.byName[name]; {
	case !known:
		return member{}, s.unknown(name)
	case chosen.language != language:
		return member{}, fmt.Errorf("the provider %q reads %s, not %s: set the metric's language, or name another provider", name, chosen.language, language)
	case chosen.confinement == alwaysConfined && (query.Namespace == "" || query.Kind == providers.Verbatim):
		return member{}, fmt.Errorf("the provider %q is confined, so it serves only templates that are run for a namespace: name another provider", name)
	case chosen.confinement != unconfined && query.Namespace != "" && query.Kind == providers.Verbatim:
		return member{}, fmt.Errorf("the provider %q cannot restrict a raw query to the namespace %q: use a template", name, query.Namespace)
	case chosen.namespaces == nil || slices.Contains(chosen.namespaces, query.Namespace):
		chosen.name, chosen.claimed = name, s.claimed
		return chosen, nil
	case query.Namespace == "":
		return member{}, fmt.Errorf("the provider %q serves only some namespaces, and this analysis has no namespace: name another provider", name)
	default:
		return member{}, fmt.Errorf("the provider %q does not serve the namespace %q: name another, or ask the admin to add it to namespaces", name, query.Namespace)
	}
}

// translate puts a query in the store's own labels, and confines it.
func (s member) translate(query providers.Query) (providers.Query, error) {
	query.PodLabel, query.Matchers = cmp.Or(s.labels[query.PodLabel], query.PodLabel), slices.Clone(query.Matchers)
	for i, m := range query.Matchers {
		query.Matchers[i].Label = cmp.Or(s.labels[m.Label], m.Label)
	}
	return s.confine(query)
}

func (s *Set) defaultFor(language providers.Language) (string, error) {
	if s.byName[s.fallback].language == language {
		return s.fallback, nil
	}
	names := slices.DeleteFunc(s.Names(), func(name string) bool { return s.byName[name].language != language })
	switch {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("several providers read %s, and none is the default: set the metric's provider to one of %s", language, strings.Join(names, ", "))
	case language == providers.PromQL:
		return "", errors.New("no provider reads promql: set --prometheus URL, or add one to the --providers file")
	}
	return "", fmt.Errorf("no provider reads %s: add one of type %s to the --providers file", language, language)
}

// Plan checks that a query has a provider, and returns that provider's ingestion delay.
func (s *Set) Plan(query providers.Query) (time.Duration, error) {
	chosen, err := s.choose(query)
	if err == nil {
		query, err = chosen.translate(query)
	}
	if err != nil {
		return 0, err
	}
	own, err := providers.Plan(chosen.Provider, query)
	return cmp.Or(chosen.delay, own), err
}

// Fetch asks the query's provider.
func (s *Set) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	return ask(ctx, s, query, providers.Provider.Fetch)
}

// Interval asks the query's provider.
func (s *Set) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	return ask(ctx, s, query, providers.Provider.Interval)
}

// Missing asks the query's provider.
func (s *Set) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	return ask(ctx, s, query, func(p providers.Provider, ctx context.Context, query providers.Query) ([]string, error) {
		missing, err := p.Missing(ctx, query)
		return confinedNames(missing, query), err
	})
}

func ask[T any](ctx context.Context, s *Set, query providers.Query, send func(providers.Provider, context.Context, providers.Query) (T, error)) (answer T, err error) {
	chosen, err := s.choose(query)
	if err == nil {
		query, err = chosen.translate(query)
	}
	if err != nil {
		return answer, err
	}
	done, err := chosen.shares.take(ctx, query.Namespace, 1)
	if err != nil {
		return answer, err
	}
	defer done()
	began := time.Now()
	answer, err = send(chosen.Provider, ctx, query)
	s.observe(ctx, chosen.name, began, err)
	return answer, err
}
