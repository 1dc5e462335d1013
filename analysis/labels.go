package analysis

import (
	"slices"
	"strings"
	"unicode"
)

// routeLabels are the labels in which exporters name a request's route, the most trusted first. The last hold a raw path
// in some. The label endpoint is not among them: the Prometheus Operator puts the port's name there.
func routeLabels() [][]string {
	return [][]string{
		{"http_route"}, {"http.route"}, // OpenTelemetry
		{"route"},                       // prom-client's usual middleware
		{"uri"},                         // Micrometer
		{"handler"},                     // client_golang, FastAPI
		{"view"},                        // Django
		{"controller", "action"},        // Rails
		{"grpc_service", "grpc_method"}, // go-grpc-middleware
		{"rpc_service", "rpc_method"}, {"rpc.service", "rpc.method"},
		{"rt_route"},                        // Linkerd
		{"request_operation"},               // Istio
		{"url_rule"}, {"exported_endpoint"}, // Flask
		{"path"}, {"url"},
	}
}

func methodLabels() []string {
	return []string{"method", "http_method", "http_request_method", "http.request.method"}
}

func zoneLabels() []string {
	return []string{
		"topology_kubernetes_io_zone", "label_topology_kubernetes_io_zone", "availability_zone",
		"cloud_availability_zone", "cloud.availability_zone", "zone",
	}
}

func firstOf(labels map[string]string, names []string) string {
	for _, name := range names {
		if value := labels[name]; value != "" {
			return value
		}
	}
	return ""
}

// routing says how a metric's requests are told apart. Its zero value does not tell them apart.
type routing struct {
	// choices are sets of labels. A series' route is in the first set whose last label it has.
	choices [][]string
	// found is set where the template names no labels. The method and the pod's zone then count too.
	found bool
}

// newRouting takes a metric's strata: nil if they are to be found, and empty for none.
func newRouting(strata []string) routing {
	switch {
	case strata == nil:
		return routing{routeLabels(), true}
	case len(strata) == 0:
		return routing{}
	}
	return routing{choices: [][]string{strata}}
}

// labels lists all that routeOf reads.
func (r routing) labels() []string {
	if r.found {
		return append(slices.Concat(r.choices...), methodLabels()...)
	}
	return slices.Concat(r.choices...)
}

// routeOf returns a series' route, such as "GET /orders/:id", or "" if it has none.
func (r routing) routeOf(labels map[string]string) string {
	const longest = 120
	for _, names := range r.choices {
		if r.found && labels[names[len(names)-1]] == "" {
			continue
		}
		var words []string
		if method := firstOf(labels, methodLabels()); r.found && method != "" {
			words = append(words, strings.ToUpper(method))
		}
		for _, name := range names {
			if value := labels[name]; isCatchAll(value) {
				return ""
			} else if value != "" {
				words = append(words, withoutIDs(value))
			}
		}
		route := strings.Join(words, " ")
		return strings.ToValidUTF8(route[:min(len(route), longest)], "")
	}
	return ""
}

// isCatchAll knows the values under which exporters file a request that matched no route. The outcome decides
// those, and a canary that loses a route would look no worse there than the old version does.
func isCatchAll(value string) bool {
	word := strings.ToLower(strings.TrimFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }))
	switch word {
	case "":
		return strings.Contains(value, "*")
	case "not_found", "notfound", "redirection", "unknown", "unmatched", "unnamed view", "undefined", "none", "other":
		return true
	}
	return false
}

// withoutIDs makes one route of the raw paths that differ only in a number or a key.
func withoutIDs(value string) string {
	if !strings.HasPrefix(value, "/") {
		return value
	}
	path, _, _ := strings.Cut(value, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		digits := 0
		for _, r := range segment {
			if unicode.IsDigit(r) {
				digits++
			}
		}
		// A name may have a digit or two, as v1 and oauth2 do.
		if digits > 2 || digits > 0 && digits == len(segment) {
			segments[i] = ":id"
		}
	}
	return strings.Join(segments, "/")
}
