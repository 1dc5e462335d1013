package promql

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/haldane-dev/haldane/providers"
)

// aliased reads counters and histograms under their other names too.
type aliased struct {
	providers.Provider
	selector func(string) Selector

	mu sync.Mutex
	// spare holds, for a subject in one group, the names that were not needed beside an earlier one. They are not asked again.
	spare map[string][]string
	// found holds the subjects that some group has had.
	found map[string]bool
	// lacks holds what the store last lacked of each subject, since several queries ask the same.
	lacks map[string]lack
}

type lack struct {
	from, to time.Time
	missing  []string
}

// WithAliases returns a provider that heeds each query's Aliases, and joins its alternatives. It serves one analysis.
func WithAliases(provider providers.Provider) providers.Provider {
	selector := func(text string) Selector {
		selector, _ := ParseSelector(text) // the provider says what is wrong with it
		return selector
	}
	return joiner{&aliased{
		Provider: provider, selector: memo(selector), spare: map[string][]string{}, found: map[string]bool{}, lacks: map[string]lack{},
	}, memo(Alternatives)}
}

func (p *aliased) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

// FetchAll asks for every name of every query together, and for each only once.
func (p *aliased) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	var asked []providers.Query
	places := map[string]int{}
	ask := func(query providers.Query) int {
		key := fmt.Sprintf("%#v", query)
		if _, known := places[key]; !known {
			places[key], asked = len(asked), append(asked, query)
		}
		return places[key]
	}
	subjects, parts := make([]*subject, len(queries)), make([][]int, len(queries))
	for i, query := range queries {
		if subjects[i] = p.subjectOf(query); subjects[i] == nil {
			query.Aliases = nil
			parts[i] = []int{ask(query)}
			continue
		}
		p.leaveOutSpare(subjects[i])
		for _, name := range subjects[i].names {
			parts[i] = append(parts[i], ask(subjects[i].under(name.Name)))
		}
	}
	answers, results := providers.FetchAll(ctx, p.Provider, asked), make([]providers.Result, len(queries))
	for i, s := range subjects {
		var own []providers.Result
		for _, at := range parts[i] {
			own = append(own, answers[at])
		}
		if results[i] = own[0]; s != nil {
			results[i] = s.choose(own)
			p.remember(s)
		}
	}
	return results
}

func (p *aliased) leaveOutSpare(s *subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.spare = slices.Clone(p.spare[s.inGroup()])
	s.names = slices.DeleteFunc(s.names, func(name providers.MetricAlias) bool { return slices.Contains(s.spare, name.Name) })
}

func (p *aliased) remember(s *subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(s.used) == 0 {
		delete(p.spare, s.inGroup())
		return
	}
	p.found[s.key], p.spare[s.inGroup()] = true, s.spare
}

// Interval is that of the first name that the group has.
func (p *aliased) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	if p.subjectOf(query) == nil {
		return p.Provider.Interval(ctx, query)
	}
	// The short window comes first, so that frequent scrapes never make a large answer.
	for _, length := range []time.Duration{35 * time.Second, 5 * time.Minute} {
		query.From, query.Step = query.To.Add(-length), length
		s := p.subjectOf(query)
		var each []providers.Query
		for _, name := range s.names {
			each = append(each, s.under(name.Name))
		}
		if result := s.choose(providers.FetchAll(ctx, p.Provider, each)); result.Err != nil {
			return 0, result.Err
		}
		if len(s.used) > 0 {
			return p.Provider.Interval(ctx, s.under(s.used[0]))
		}
	}
	return 0, nil
}

// Missing names nothing if the store has the metric under any name, with the labels that the query needs under any of theirs.
func (p *aliased) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	s := p.subjectOf(query)
	if s == nil {
		return p.Provider.Missing(ctx, query)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found[s.key] {
		return nil, nil
	}
	if last, asked := p.lacks[s.key]; asked && last.from.Equal(query.From) && last.to.Equal(query.To) {
		return last.missing, nil
	}
	missing, err := p.missing(ctx, s)
	if err == nil {
		p.lacks[s.key] = lack{query.From, query.To, missing}
	}
	return missing, err
}

func (p *aliased) missing(ctx context.Context, s *subject) ([]string, error) {
	var nearest []string
	for _, name := range s.names {
		missing, err := p.Provider.Missing(ctx, s.under(name.Name))
		exists := err == nil && len(missing) == 0
		for i := 0; err == nil && len(missing) == 0 && i < len(s.needed); i++ {
			missing, err = p.missingLabel(ctx, s, name.Name, s.needed[i])
		}
		if err != nil || len(missing) == 0 {
			return nil, err
		}
		if exists || nearest == nil {
			nearest = missing
		}
	}
	return nearest, nil
}

func (p *aliased) missingLabel(ctx context.Context, s *subject, metric, label string) (first []string, err error) {
	for _, name := range s.namesOf(label) {
		missing, err := p.Provider.Missing(ctx, s.under(metric, labelled(name)...))
		if err != nil || len(missing) == 0 {
			return nil, err
		}
		if first == nil {
			first = missing
		}
	}
	return first, nil
}
