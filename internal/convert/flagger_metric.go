package convert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/document"
)

// Flagger's built-in metrics.
const (
	successRate     = "request-success-rate"
	requestDuration = "request-duration"
)

// flaggerBuilder gathers a Canary's metrics, whose thresholds are its own, into one template.
type flaggerBuilder struct {
	templateBuilder
	provider string
	// outside are the MetricTemplates that are not among the input.
	outside []use
}

// addMetric converts each check that Flagger makes of a metric: by its name if that is built in, by its query, and by its template.
func (b *flaggerBuilder) addMetric(metric *document.Value) {
	name, ref, query := metric.Get("name").Text(), metric.Get("templateRef"), metric.Get("query").Text()
	builtIn := name == successRate || name == requestDuration
	if builtIn {
		from := readThresholds(metric, true)
		b.addCheck(from, b.builtInQuery(from))
	}
	if query != "" {
		b.addCheck(readThresholds(metric, false), query)
	}
	if ref.Exists() {
		b.addReferred(readThresholds(metric, false), ref)
	} else if !builtIn && query == "" {
		b.leaveOut(readThresholds(metric, false), "it is not built in, and has no templateRef")
	}
	for _, variable := range metric.Get("templateVariables").Unread() {
		b.lose(variable, "is not used by a converted query")
	}
}

func (b *flaggerBuilder) addReferred(from theirMetric, ref *document.Value) {
	skip(ref, "apiVersion", "kind")
	name := readName(ref.Get("name"))
	referred := b.find(b.object, "MetricTemplate", cmp.Or(ref.Get("namespace").Text(), b.namespace), name)
	if referred == nil {
		b.leaveOut(from, "its MetricTemplate %.253s is not in the input. Convert the two together", name)
		if template.BuiltIn(name) == nil {
			b.outside = append(b.outside, use{name: name})
		}
		return
	}
	text, datadog, advice := referred.metricQuery()
	if from.datadog, referred.inlined = datadog, true; advice != "" {
		b.leaveOut(from, "%s", advice)
		return
	}
	skip(referred.root.Get("metadata"), "labels", "annotations")
	referred.reportUnread()
	b.lostCheck = b.lostCheck || referred.lostCheck
	b.addCheck(from, text)
}

func (b *flaggerBuilder) addCheck(from theirMetric, query string) {
	before := len(b.spec.Metrics)
	if b.addQuery(from, query, b.variables(from.at)) && (len(b.spec.Metrics) == before || b.spec.Metrics[before].Gauge == nil) {
		b.waive(from.at.Get("interval"), "is not needed: Haldane reads the raw counts, with no window")
	}
}

func readThresholds(metric *document.Value, builtIn bool) theirMetric {
	from := theirMetric{name: metric.Get("name").Text(), at: metric, threshold: metric.Get("thresholdRange"), builtIn: builtIn}
	read := func(at *document.Value) *float64 {
		if !at.Exists() {
			return nil
		}
		return new(at.Number())
	}
	switch single := metric.Get("threshold"); {
	case from.threshold.Exists():
		single.Skip() // Flagger ignores it too
		from.bounds = bounds{min: read(from.threshold.Get("min")), max: read(from.threshold.Get("max"))}
	case !builtIn:
		// With no threshold at all, Flagger fails any result above 0.
		from.bounds.max, from.threshold = new(single.Number()), single
	case from.name == successRate:
		from.bounds.min, from.threshold = read(single), single
	default:
		from.bounds.max, from.threshold = read(single), single
	}
	return from
}

// builtInQuery measures what Flagger's built-in metric does, in its unit: a percentage, or the 99th percentile in milliseconds.
func (b *flaggerBuilder) builtInQuery(from theirMetric) string {
	requests, own, succeeded := "http_request_duration_seconds_count", "", `status!~"5.*"`
	buckets, toMilliseconds := "http_request_duration_seconds_bucket", 1000
	switch provider, _, _ := strings.Cut(b.provider, ":"); {
	case provider == "istio" || provider == "" || b.provider == "smi:istio":
		requests, own, succeeded = "istio_requests_total", `reporter="destination",`, `response_code!~"5.*"`
		buckets, toMilliseconds = "istio_request_duration_milliseconds_bucket", 1
		if provider == "" {
			b.note(Check, from.at, "the Canary names no provider, so Haldane assumes Istio's metric, which is Flagger's default")
		}
	case provider == "linkerd" || b.provider == "smi:linkerd":
		requests, own, succeeded = "response_total", `direction="inbound",`, `classification!="failure"`
		buckets, toMilliseconds = "response_latency_ms_bucket", 1
	case provider == "kubernetes" || provider == "gatewayapi":
		b.useLabels(from.at, "kubernetes_namespace", "kubernetes_pod_name")
	case b.routesBy(provider) && from.bounds != (bounds{}):
		series := seriesOf(provider)
		requests, succeeded, buckets = series.requests, series.status+`!~"5.*"`, series.buckets
		if provider == "nginx" && from.name == requestDuration {
			b.note(Changed, from.at, "Flagger checked the mean duration for nginx. The limit now applies to the 99th percentile, which is stricter")
		}
	default:
		b.note(Check, from.at, "Flagger read this from the router, but Haldane reads the app's pods. "+
			"It now uses their http_request_duration_seconds, with the label status. Change these names to your app's")
	}
	if from.name == successRate {
		return fmt.Sprintf("100 * sum(rate(%[1]s{%[2]s%[3]s}[1m])) / sum(rate(%[1]s{%[2]s}[1m]))", requests, own, succeeded)
	}
	return fmt.Sprintf("%d * histogram_quantile(0.99, sum by (le) (rate(%s{%s}[1m])))", toMilliseconds, buckets, own)
}

// variables are those that a Canary gives to the query of one of its metrics.
func (b *flaggerBuilder) variables(metric *document.Value) variables {
	spec := b.canary.Spec
	values := map[string]string{
		"name": b.name, "namespace": b.namespace, "target": spec.Deployment, "service": cmp.Or(spec.Service, spec.Deployment),
		"interval": cmp.Or(metric.Get("interval").Text(), "1m"),
	}
	return func(placeholder string) variable {
		v := flaggerVariable(placeholder)
		v.value = values[placeholder]
		if name, own := strings.CutPrefix(placeholder, "variables."); own {
			v.value = metric.Get("templateVariables", name).Text()
		}
		v.hasValue, v.fixed = v.value != "", true
		return v
	}
}

// flaggerVariable is what is known of a placeholder without a Canary.
func flaggerVariable(placeholder string) variable {
	name, own := strings.CutPrefix(placeholder, "variables.")
	return variable{name: argumentName(name), group: !own && name != "interval", secret: namesSecret(name)}
}

// metricQuery reads a MetricTemplate's query, or says why it cannot be converted.
func (o *object) metricQuery() (text string, datadog bool, advice string) {
	provider := o.root.Get("spec", "provider")
	kind := cmp.Or(provider.Get("type").Text(), "prometheus")
	if kind != "prometheus" && kind != "datadog" {
		o.lose(o.root, "%s", providerAdvice(kind))
		return "", false, providerAdvice(kind)
	}
	o.loseEach(provider, addressAdvice, "address", "region", "secretRef", "headers", "insecureSkipVerify")
	return o.root.Get("spec", "query").Text(), kind == "datadog", ""
}

// convertMetricTemplate makes a template of a MetricTemplate that no Canary among the input has used.
func convertMetricTemplate(o *object) {
	text, datadog, advice := o.metricQuery()
	if advice != "" {
		return
	}
	if o.inlined {
		o.note(Changed, o.root, "is no longer a separate object. Its query is in the template of each Canary that uses it")
		return
	}
	b, query := &templateBuilder{object: o}, o.root.Get("spec", "query")
	if b.addQuery(theirMetric{name: o.name, at: query, threshold: query, datadog: datadog}, text, flaggerVariable) {
		o.note(Check, o.root, "has no limit, because its thresholds are in the Canaries that use it. Convert them together")
	}
	o.template = b.finish(templateKind, o.name)
}
