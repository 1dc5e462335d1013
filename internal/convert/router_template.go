package convert

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// A router's series belong to the router's pods, so only a built-in template can sort them into groups.
// A threshold on their errors or their latency becomes that template's limit.

const (
	nginxTemplate   = "ingress-nginx"
	traefikTemplate = "traefik"
)

// routerSeries are the series that a router's built-in template reads.
type routerSeries struct {
	template, requests, status, buckets string
}

// seriesOf takes a router as Argo and Flagger name it. The result is empty for one with no built-in template.
func seriesOf(router string) routerSeries {
	return map[string]routerSeries{
		"nginx":   {nginxTemplate, "nginx_ingress_controller_requests", "status", "nginx_ingress_controller_request_duration_seconds_bucket"},
		"traefik": {traefikTemplate, "traefik_service_requests_total", "code", "traefik_service_request_duration_seconds_bucket"},
	}[router]
}

var (
	// backendLabel names the app in a router's series, and proxyLabel the router itself or the canary's side of it.
	backendLabel = regexp.MustCompile(`^(exported_)?(ingress|service)$`)
	proxyLabel   = regexp.MustCompile(`^(__name__|canary|job|controller_\w+)$`)
	serverErrors = regexp.MustCompile(`^\^?5(\.\.|\.[*+]|\.\{2\}|\[0-9\]\{2\})\$?$`)
)

// routesBy tells whether every app that uses this template has the router.
func (b *templateBuilder) routesBy(router string) bool {
	if b.canary != nil {
		with := cmp.Or(b.canary.Spec.Traffic, &v1alpha1.Traffic{})
		return router == "nginx" && with.Nginx != nil || router == "traefik" && with.Traefik != nil
	}
	return len(b.uses) > 0 && !slices.ContainsFunc(b.uses, func(ref reference) bool {
		return ref.rollout.peek("spec.strategy.canary.trafficRouting."+router) == nil
	})
}

// useRouterTemplate tells whether a router's built-in template now stands for the metric.
func (b *templateBuilder) useRouterTemplate(from theirMetric, q *query, s shape, d *draft) bool {
	router, _, _ := strings.Cut(q.router, "_")
	series := seriesOf(router)
	_, several := splitsBy(q.expr)
	if !b.routesBy(router) || from.advisory || several || takesExtreme(q.expr) || d.Limit == "" || d.unkept != "" {
		return false
	}
	args := series.argsFor(q, s, d)
	if args == nil {
		return false
	}
	if q.namespace == "exported_namespace" && series.template == nginxTemplate {
		args["namespaceLabel"], args["serviceLabel"] = q.namespace, "exported_service"
	}
	if q.exportedService {
		args["serviceLabel"] = "exported_service"
	}
	b.routerUses = append(b.routerUses, use{name: series.template, args: args})
	b.note(Changed, from.at, "becomes the built-in template %s, with this threshold as a limit. That template reads all requests to the app's Service, "+
		"and also compares their errors and latency with the stable version's", series.template)
	if args["errorCodes"] == "" && d.Ratio != nil {
		b.note(Changed, from.at, "the status 499, for a client that stopped waiting, now counts as an error too")
	}
	if series.template == nginxTemplate {
		b.note(Changed, from.at, "no control runs, because ingress-nginx's metrics cannot tell it from the canary")
	}
	return true
}

// argsFor returns nil for a metric that the template does not measure.
func (r routerSeries) argsFor(q *query, s shape, d *draft) map[string]string {
	readsAll := func(selector promql.Selector, name string) bool {
		return selector.Name() == name && !slices.ContainsFunc(selector, func(m *labels.Matcher) bool {
			return !proxyLabel.MatchString(m.Name) && (!backendLabel.MatchString(m.Name) || q.namesOther(m))
		})
	}
	if d.Histogram != nil && readsAll(s.buckets, r.buckets) {
		return map[string]string{"latencyLimit": string(d.Limit), "quantile": string(d.Histogram.Quantile)}
	}
	status := s.narrowing()
	if d.Ratio == nil || d.Ratio.Bad == "" || !readsAll(s.whole, r.requests) || status == nil || status.Name != r.status {
		return nil
	}
	// The statuses must be those that are bad, whichever side the query counted.
	partIsBad := d.Ratio.Bad == s.part.String()
	if positive := status.Type == labels.MatchRegexp || status.Type == labels.MatchEqual; positive != partIsBad || strings.Contains(status.Value, "$(") {
		return nil
	}
	args := map[string]string{"errorsLimit": string(d.Limit)}
	if !serverErrors.MatchString(status.Value) {
		args["errorCodes"] = status.Value
	}
	return args
}

// timedRouterUses gives the built-in templates the durations that a converted one gets.
func (b *templateBuilder) timedRouterUses() []use {
	if len(b.routerUses) == 0 {
		return nil
	}
	var spec v1alpha1.AnalysisTemplateSpec
	b.setDurations(&spec)
	for _, u := range b.routerUses {
		for name, value := range map[string]v1alpha1.Duration{"minDuration": spec.MinDuration, "maxDuration": spec.MaxDuration, "warmUp": spec.WarmUp} {
			if value != "" {
				u.args[name] = string(value)
			}
		}
	}
	return b.routerUses
}

// joinArgs returns the arguments with which one run of a router's template does the work of two, or nil if they disagree.
func joinArgs(a, b use) map[string]string {
	if a.name != nginxTemplate && a.name != traefikTemplate || a.template != nil || b.template != nil {
		return nil
	}
	if a.args["errorsLimit"] != "" && b.args["errorsLimit"] != "" && a.args["errorCodes"] != b.args["errorCodes"] {
		return nil
	}
	joined := maps.Clone(a.args)
	for name, value := range b.args {
		first, _ := parseDuration(joined[name])
		second, _ := parseDuration(value)
		switch {
		case joined[name] == "" || joined[name] == value:
			joined[name] = value
		case name == "minDuration" || name == "maxDuration":
			joined[name] = string(duration(max(first, second)))
		case name == "warmUp":
			joined[name] = string(duration(min(first, second)))
		default:
			return nil
		}
	}
	if a.args["warmUp"] == "" || b.args["warmUp"] == "" {
		delete(joined, "warmUp")
	}
	return joined
}
