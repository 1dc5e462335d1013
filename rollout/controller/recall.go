package controller

import (
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/internal/podconfig"
	"github.com/haldane-dev/haldane/internal/release"
	"github.com/haldane-dev/haldane/internal/revision"
	"github.com/haldane-dev/haldane/internal/traffic"
	"github.com/haldane-dev/haldane/rollout"
)

// memo keeps the last answer, for as long as the question stays the same.
type memo[Q comparable, A any] struct {
	question Q
	answer   A
	known    bool
}

func (m *memo[Q, A]) get(question Q, work func() A) A {
	if !m.known || m.question != question {
		*m = memo[Q, A]{question, work(), true}
	}
	return m.answer
}

// recall spares each of a rollout's many steps from parsing the same objects again. An app at rest has none.
type recall struct {
	canary         memo[string, canaryReading]
	routing        memo[string, routing]
	live, approved memo[revision.Template, templateFacts]
	routes         map[traffic.Route]*routeRecall
}

type canaryReading struct {
	settings config.Settings
	invalid  rollout.Cause
}

type templateFacts struct {
	essence     string
	labels      map[string]string
	needs       []podconfig.Ref
	placeholder bool
}

func (a *app) factsOf(kept *memo[revision.Template, templateFacts], template revision.Template) templateFacts {
	return kept.get(template, func() templateFacts {
		return templateFacts{
			essence: template.Essence(a.RestartAnnotations), labels: template.Labels(),
			needs: podconfig.Needed(template.Fields()["spec"]), placeholder: template.Annotation(release.DigestKey) == release.Placeholder,
		}
	})
}

func (a *app) liveFacts() templateFacts { return a.factsOf(&a.recall.live, a.main.template) }
func (a *app) approvedFacts() templateFacts {
	return a.factsOf(&a.recall.approved, a.approvedTemplate())
}

// routingOf is parseRouting, for the steps that each ask the same.
func (a *app) routingOf(router string) routing {
	if router == "" {
		return routing{}
	}
	return a.recall.routing.get(router, func() routing { return parseRouting(router) })
}

type routeRecall struct {
	// written is the version that Haldane made last, from owners or from another of its own.
	written, owners string
	misfit          memo[routeUse, error]
	status          memo[*route, rollout.RouterStatus]
	// pending is the patch that would make the route carry a split.
	pending memo[routeSplit, routePatch]
}

type (
	// routeUse is a route as its owner wrote it, with a Canary as its owner did.
	routeUse struct {
		route, canary string
		generation    int64
	}
	routeSplit struct {
		route *route
		split traffic.Split
	}
	routePatch struct {
		patch fields
		err   error
	}
)

func (r *recall) route(named traffic.Route) *routeRecall {
	if r.routes[named] == nil {
		r.routes[named] = &routeRecall{}
	}
	return r.routes[named]
}

// rest lets go of what only a rollout under way needs.
func (a *app) rest() {
	if latest := a.latest(); latest == nil || !rollout.Stage(latest.Status.Stage).Active() {
		a.recall = nil
	}
}
