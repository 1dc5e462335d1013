package auto

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// inventory holds the label sets of each metric's series.
type inventory map[string][]map[string]string

var (
	plainName = regexp.MustCompile(`^[a-zA-Z_]\w*(\.\w+)*$`)
	// notServed matches what counts the requests that a pod sends, or those of something beside the app.
	notServed = regexp.MustCompile(`client|outbound|outgoing|upstream|^(istio|envoy|grpc|promhttp|traefik_(service|router)|route|control|inbound)_|` +
		`^response_|size|bytes|active`)
	latencyName = regexp.MustCompile(`^(.*_(milli)?seconds|.*\.duration)_(bucket|sum)$`)
	httpStatus  = regexp.MustCompile(`^[1-5](\d\d|xx)$`)
)

const dottedStatusLabel = "http.response.status_code"

func statusLabels() []string {
	return append(knownNames("http", "$(statusLabel)"), "http_status", "response_code")
}

func routeLabels() []string {
	return []string{"handler", "path", "route", "uri", "http_route", "exported_endpoint", "endpoint", "url"}
}

func inventoryOf(series []providers.Series) inventory {
	metrics := inventory{}
	for _, s := range series {
		if name := s.Labels[model.MetricNameLabel]; plainName.MatchString(name) {
			metrics[name] = append(metrics[name], s.Labels)
		}
	}
	return metrics
}

// own chooses the templates for the app's own counts of its requests. That for HTTP comes first.
func (f inventory) own() (chosen []v1alpha1.ChosenTemplate) {
	if counter := f.counterOf("spring"); counter != "" {
		chosen = append(chosen, v1alpha1.ChosenTemplate{Name: "spring", Compares: "the errors and " + f.describeLatency(strings.TrimSuffix(counter, "_count"))})
	} else if c, found := f.http(); found {
		chosen = append(chosen, c)
	}
	if f["grpc_server_handled_total"] == nil {
		return chosen
	}
	grpc := v1alpha1.ChosenTemplate{Name: "grpc", Compares: "the app's gRPC errors and latency"}
	if !slices.ContainsFunc(knownNames("grpc", "$(durationMetric)"), f.times) {
		grpc.NoLatency, grpc.Compares = true, "the app's gRPC errors"
	}
	return append(chosen, grpc)
}

func (f inventory) sidecar() []v1alpha1.ChosenTemplate {
	switch {
	case f.has("istio_requests_total", "reporter", "destination"):
		return []v1alpha1.ChosenTemplate{{Name: "istio", NoLatency: !f.times("istio_request_duration_milliseconds"), Compares: "the requests as Istio's sidecar sees them"}}
	case f.has("response_total", "direction", "inbound"):
		return []v1alpha1.ChosenTemplate{{Name: "linkerd", NoLatency: !f.times("response_latency_ms"), Compares: "the requests as Linkerd's proxy sees them"}}
	}
	return nil
}

func (f inventory) resources() []v1alpha1.ChosenTemplate {
	if f["container_memory_working_set_bytes"] == nil || f["container_cpu_usage_seconds_total"] == nil {
		return nil
	}
	return []v1alpha1.ChosenTemplate{{Name: Resources, Compares: "the pods' CPU and memory"}}
}

func (f inventory) has(metric, label, value string) bool {
	return slices.ContainsFunc(f[metric], func(labels map[string]string) bool { return labels[label] == value })
}

// times reports whether there is a histogram or a summary of a name. A native histogram has no suffix.
func (f inventory) times(name string) bool {
	return f[name+"_bucket"] != nil || f[name+"_sum"] != nil || f[name] != nil
}

// knownNames lists the names that a built-in template reads with no argument, for the one that an argument's default or the template names.
func knownNames(builtIn, name string) []string {
	spec, own := template.BuiltIn(builtIn).Spec, name
	for _, argument := range spec.Args {
		if "$("+argument.Name+")" == name {
			own = *argument.Default
		}
	}
	for _, alias := range spec.Aliases {
		if cmp.Or(alias.Metric, alias.Label) == name {
			return append([]string{own}, alias.Also...)
		}
	}
	return []string{own}
}

// counterOf names the counter of HTTP requests that a template would read, if there is one.
func (f inventory) counterOf(builtIn string) (counter string) {
	switch builtIn {
	case "http":
		counter, _ = f.requestCounter()
	case "spring":
		for _, name := range knownNames(builtIn, "http_server_requests_seconds_count") {
			if f.hasStatus(name, "status") {
				return name
			}
		}
	}
	return counter
}

// http fits the built-in template to the app's names.
func (f inventory) http() (chosen v1alpha1.ChosenTemplate, found bool) {
	counter, status := f.requestCounter()
	if counter == "" {
		return chosen, false
	}
	chosen = v1alpha1.ChosenTemplate{Name: "http", Compares: "the errors in " + counter}
	set := func(argument, value string) {
		if !slices.Contains(knownNames("http", "$("+argument+")"), value) {
			setArgument(&chosen, argument, value)
		}
	}
	set("requestsMetric", counter)
	set("statusLabel", status)
	if histogram := f.latency(counter); histogram == "" {
		chosen.NoLatency = true
	} else {
		set("durationMetric", histogram)
		chosen.Compares += ", and " + f.describeLatency(histogram)
	}
	return chosen, true
}

func (f inventory) describeLatency(histogram string) string {
	if f[histogram+"_bucket"] == nil && f[histogram+"_sum"] != nil {
		return "the mean latency in " + histogram + ", which has no buckets"
	}
	return "the latency in " + histogram
}

// likeliest orders names with those of HTTP first, and then the shorter.
func (f inventory) likeliest() []string {
	lacksHTTP := func(name string) int { return 1 - min(1, strings.Count(name, "http")) }
	names := slices.SortedFunc(maps.Keys(f), func(a, b string) int { return cmp.Or(lacksHTTP(a)-lacksHTTP(b), len(a)-len(b), cmp.Compare(a, b)) })
	return slices.DeleteFunc(names, notServed.MatchString)
}

func (f inventory) hasStatus(counter, label string) bool {
	return slices.ContainsFunc(f[counter], func(labels map[string]string) bool { return httpStatus.MatchString(labels[label]) })
}

// requestCounter finds a counter with a label that holds HTTP statuses. The known names come first, as in the template.
func (f inventory) requestCounter() (name, status string) {
	names, labels := knownNames("http", "$(requestsMetric)"), append(statusLabels(), dottedStatusLabel)
	for _, suffix := range []string{"_total", "_count"} {
		names = slices.Concat(names, slices.DeleteFunc(f.likeliest(), func(name string) bool { return !strings.HasSuffix(name, suffix) }))
	}
	for _, name := range names {
		for _, label := range labels {
			if f.hasStatus(name, label) {
				return name, label
			}
		}
	}
	return "", ""
}

// latency finds a histogram or a summary of time: the counter's own if it is one's count, else one that the template knows,
// else the one whose name is most like the counter's.
func (f inventory) latency(counter string) string {
	var others []string
	for _, name := range f.likeliest() {
		if match := latencyName.FindStringSubmatch(name); match != nil {
			others = append(others, match[1])
		}
	}
	slices.SortStableFunc(others, func(a, b string) int { return sharedPrefix(b, counter) - sharedPrefix(a, counter) })
	if own := strings.TrimSuffix(counter, "_count"); slices.Contains(others, own) {
		return own
	}
	for _, name := range slices.Concat(knownNames("http", "$(durationMetric)"), others) {
		if f.times(name) {
			return name
		}
	}
	return ""
}

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// probePaths lists what probes and scrapes ask for.
func probePaths(pod *corev1.PodSpec) []string {
	paths := []string{"/metrics"}
	for _, c := range pod.Containers {
		for _, probe := range []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe} {
			if probe == nil || probe.HTTPGet == nil {
				continue
			}
			// Users ask for / too.
			if path, _, _ := strings.Cut(probe.HTTPGet.Path, "?"); len(path) > 1 {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// probeFilter leaves out the requests of probes and scrapes, which would dilute those of users. It names none that
// the built-in template leaves out by itself.
func (f inventory) probeFilter(counter string, paths []string, builtIn string) string {
	usual := regexp.MustCompile("^(?:" + knownNames(builtIn, "$(probes)")[0] + ")$")
	for _, label := range routeLabels() {
		heeded := label == "uri" || slices.Contains(knownNames(builtIn, "route"), label)
		var seen []string
		for _, path := range paths {
			if f.has(counter, label, path) && (!heeded || !usual.MatchString(path)) {
				seen = append(seen, regexp.QuoteMeta(path))
			}
		}
		if len(seen) > 0 {
			return label + "!~" + strconv.Quote(strings.Join(seen, "|"))
		}
	}
	return ""
}
