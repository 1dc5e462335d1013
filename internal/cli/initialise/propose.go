package initialise

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// proposal is a template that the app's series may fit.
type proposal struct {
	template string
	args     map[string]string
	// own is the template itself, where it is not built in.
	own *v1alpha1.AnalysisTemplate
	// fallback is used only where nothing else is.
	fallback bool
	about    string
}

// rank puts the app's own view of its requests before a proxy's, and either before its use of resources.
func (p proposal) rank() int {
	return slices.Index([]string{"istio", "istio-ambient", "linkerd", "traefik", "ingress-nginx", "resources"}, p.template)
}

// found holds the label sets of each metric's series.
type found map[string][]map[string]string

var (
	plainName = regexp.MustCompile(`^[a-zA-Z_]\w*(\.\w+)*$`)
	// notServed matches what counts the requests that a pod sends, or those of something beside the app.
	notServed   = regexp.MustCompile(`client|outbound|outgoing|upstream|^(istio|envoy|grpc|promhttp|traefik|route|control|inbound)_|^response_total$|size|bytes|active`)
	latencyName = regexp.MustCompile(`^(.*_(milli)?seconds|.*\.duration)_(bucket|sum)$`)
	httpStatus  = regexp.MustCompile(`^[1-5](\d\d|xx)$`)
)

// propose reads the series that carry a pair of labels for the namespace and the pod.
func propose(series []providers.Series, pair [2]string, deployment *appsv1.Deployment) (proposals []proposal) {
	metrics := found{}
	for _, s := range series {
		if name := s.Labels[model.MetricNameLabel]; plainName.MatchString(name) {
			metrics[name] = append(metrics[name], s.Labels)
		}
	}
	if p, ok := metrics.spring(deployment); ok {
		proposals = append(proposals, p)
	} else if p, ok := metrics.http(deployment); ok {
		proposals = append(proposals, p)
	}
	for _, p := range []struct {
		sign string
		proposal
	}{
		{"grpc_server_handled_total", proposal{template: "grpc", about: "the app's gRPC errors and latency"}},
		{"istio_requests_total", proposal{template: "istio", fallback: true, about: "errors and latency as the sidecar sees them"}},
		{"response_total", proposal{template: "linkerd", fallback: true, about: "errors and latency as Linkerd's proxy sees them"}},
		{"container_memory_working_set_bytes", proposal{template: "resources", fallback: true, about: "the pods' CPU and memory"}},
	} {
		if metrics[p.sign] != nil {
			p.args = map[string]string{}
			proposals = append(proposals, p.proposal)
		}
	}
	for _, p := range proposals {
		switch {
		case pair == labelPairs()[0]:
		case p.own != nil:
			p.own.Spec.Labels = &v1alpha1.SeriesLabels{Namespace: &pair[0], Pod: pair[1]}
		default:
			p.args["namespaceLabel"], p.args["podLabel"] = pair[0], pair[1]
		}
	}
	return proposals
}

// knownNames lists the names that a built-in template reads with no argument, for the one that an argument's default or the template names.
func knownNames(builtIn *v1alpha1.AnalysisTemplate, name string) []string {
	own := name
	for _, argument := range builtIn.Spec.Args {
		if "$("+argument.Name+")" == name {
			own = *argument.Default
		}
	}
	for _, alias := range builtIn.Spec.Aliases {
		if cmp.Or(alias.Metric, alias.Label) == name {
			return append([]string{own}, alias.Also...)
		}
	}
	return []string{own}
}

func (f found) spring(deployment *appsv1.Deployment) (p proposal, ok bool) {
	builtIn := template.BuiltIn("spring")
	for _, counter := range knownNames(builtIn, "http_server_requests_seconds_count") {
		if !f.hasStatus(counter, "status") {
			continue
		}
		timer := strings.TrimSuffix(counter, "_count")
		p = proposal{template: builtIn.Name, args: map[string]string{}, about: "the errors and " + f.describeLatency(timer)}
		if filter := f.probeFilter(counter, deployment, builtIn); filter != "" {
			p.args["filter"] = filter
		}
		return p, true
	}
	return p, false
}

// http fits the built-in template to the app's names. Without a histogram or a summary, which that needs, it makes one for errors alone.
func (f found) http(deployment *appsv1.Deployment) (p proposal, ok bool) {
	builtIn := template.BuiltIn("http")
	counters, statuses, histograms := knownNames(builtIn, "$(requestsMetric)"), knownNames(builtIn, "$(statusLabel)"), knownNames(builtIn, "$(durationMetric)")
	counter, status := f.requestCounter(counters, statuses)
	if counter == "" {
		return p, false
	}
	histogram := f.latency(counter, histograms)
	if histogram == "" {
		name, filter := deployment.Name+"-errors", f.probeFilter(counter, deployment, nil)
		selector := func(matcher string) string {
			return promql.QuoteNames(counter + "{" + strings.TrimSuffix(status+matcher+","+filter, ",") + "}")
		}
		return proposal{template: name, about: "the errors in " + counter + "; no histogram of latency was found", own: &v1alpha1.AnalysisTemplate{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "AnalysisTemplate"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: deployment.Namespace},
			Spec: v1alpha1.AnalysisTemplateSpec{Metrics: []v1alpha1.Metric{{
				Name: "errors", Ratio: &v1alpha1.RatioMetric{Bad: selector(`=~"5.."`), Total: selector(`!=""`)},
				Tolerance: v1alpha1.Tolerance{Relative: "50%", Absolute: "0.2%"},
			}, {
				Name: "client-errors", Ratio: &v1alpha1.RatioMetric{Bad: selector(`=~"4.."`), Total: selector(`!=""`), Bursty: true},
				Tolerance: v1alpha1.Tolerance{Relative: "50%", Absolute: "3%"}, Limit: "100%",
			}}},
		}}, true
	}
	p = proposal{template: "http", args: map[string]string{}, about: fmt.Sprintf("the errors in %s, and %s", counter, f.describeLatency(histogram))}
	set := func(name, value string, known ...string) {
		if !slices.Contains(known, value) {
			p.args[name] = value
		}
	}
	set("requestsMetric", counter, counters...)
	set("statusLabel", status, statuses...)
	set("durationMetric", histogram, histograms...)
	set("filter", f.probeFilter(counter, deployment, builtIn), "")
	return p, true
}

func (f found) describeLatency(histogram string) string {
	if f[histogram+"_bucket"] == nil {
		return "the mean latency in " + histogram + ", which has no buckets"
	}
	return "the latency in " + histogram
}

// likeliest orders names with those of HTTP first, and then the shorter.
func (f found) likeliest() []string {
	lacksHTTP := func(name string) int { return 1 - min(1, strings.Count(name, "http")) }
	names := slices.SortedFunc(maps.Keys(f), func(a, b string) int { return cmp.Or(lacksHTTP(a)-lacksHTTP(b), len(a)-len(b), cmp.Compare(a, b)) })
	return slices.DeleteFunc(names, notServed.MatchString)
}

func (f found) hasStatus(counter, label string) bool {
	return slices.ContainsFunc(f[counter], func(labels map[string]string) bool { return httpStatus.MatchString(labels[label]) })
}

// requestCounter finds a counter with a label that holds HTTP statuses. The known names come first, as in the template.
func (f found) requestCounter(known, knownLabels []string) (name, status string) {
	for _, suffix := range []string{"_total", "_count"} {
		known = slices.Concat(known, slices.DeleteFunc(f.likeliest(), func(name string) bool { return !strings.HasSuffix(name, suffix) }))
	}
	for _, name := range known {
		for _, label := range slices.Concat(knownLabels, []string{"http_status", "response_code", "http.response.status_code"}) {
			if f.hasStatus(name, label) {
				return name, label
			}
		}
	}
	return "", ""
}

// latency finds a histogram or a summary of time: the counter's own, if it is one's count.
func (f found) latency(counter string, known []string) string {
	var others []string
	for _, name := range append([]string{strings.TrimSuffix(counter, "_count") + "_sum", strings.TrimSuffix(counter, "_count") + "_bucket"}, f.likeliest()...) {
		if match := latencyName.FindStringSubmatch(name); match != nil {
			others = append(others, match[1])
		}
	}
	if len(others) > 0 && others[0]+"_count" == counter {
		known = slices.Concat(others[:1], known)
	}
	for _, name := range slices.Concat(known, others) {
		if f[name+"_bucket"] != nil || f[name+"_sum"] != nil {
			return name
		}
	}
	return ""
}

// probeFilter leaves out the requests of probes and scrapes, which would dilute those of users. It names none that
// the built-in template, if there is one, leaves out by itself.
func (f found) probeFilter(counter string, deployment *appsv1.Deployment, builtIn *v1alpha1.AnalysisTemplate) string {
	paths := []string{"/metrics"}
	for _, c := range deployment.Spec.Template.Spec.Containers {
		for _, probe := range []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe} {
			// Users ask for / too.
			if probe != nil && probe.HTTPGet != nil && len(probe.HTTPGet.Path) > 1 {
				path, _, _ := strings.Cut(probe.HTTPGet.Path, "?")
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	for _, label := range []string{"handler", "path", "route", "uri", "http_route", "exported_endpoint", "endpoint", "url"} {
		var seen []string
		for _, path := range slices.Compact(slices.Clone(paths)) {
			if slices.ContainsFunc(f[counter], func(labels map[string]string) bool { return labels[label] == path }) && !leavesOut(builtIn, label, path) {
				seen = append(seen, regexp.QuoteMeta(path))
			}
		}
		if len(seen) > 0 {
			return label + "!~" + strconv.Quote(strings.Join(seen, "|"))
		}
	}
	return ""
}

func leavesOut(builtIn *v1alpha1.AnalysisTemplate, label, path string) bool {
	if builtIn == nil || label != "uri" && !slices.Contains(knownNames(builtIn, "route"), label) {
		return false
	}
	return regexp.MustCompile("^(?:" + knownNames(builtIn, "$(probes)")[0] + ")$").MatchString(path)
}
