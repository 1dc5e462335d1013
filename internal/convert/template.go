package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/promql"
)

const (
	templateKind        = "AnalysisTemplate"
	clusterTemplateKind = "ClusterAnalysisTemplate"
	kayentaKind         = "Kayenta config"

	addressAdvice = "a template contains no address or credentials. Set them on the daemon with --prometheus or --providers"
	countAdvice   = "Haldane does not count failed checks. It rolls back as soon as the evidence shows that the canary is worse"
)

// templateBuilder gathers the metrics of one template. It takes only those that keep it valid.
type templateBuilder struct {
	*object
	spec                v1alpha1.AnalysisTemplateSpec
	minDuration, warmUp time.Duration
	// routerUses stand for the metrics that read a router's series.
	routerUses []use
}

// theirMetric is one of another tool's metrics.
type theirMetric struct {
	name string
	// at is the metric, and threshold where its bounds were written.
	at, threshold *document.Value
	bounds        bounds
	// everySeries says that the bounds applied to each series of the result.
	everySeries bool
	advisory    bool
	datadog     bool
	// builtIn says that the query is not the user's, but stands for one of Flagger's own.
	builtIn bool
}

// addQuery converts a metric from its query, or reports it as lost.
func (b *templateBuilder) addQuery(from theirMetric, text string, lookUp variables) bool {
	if err := b.tryQuery(from, text, lookUp); err != nil {
		b.leaveOut(from, "its query %v", err)
		return false
	}
	return true
}

func (b *templateBuilder) leaveOut(from theirMetric, format string, args ...any) {
	b.loseThreshold(from, from.at, "the metric %.63q is left out: %s", from.name, fmt.Sprintf(format, args...))
}

// loseThreshold reports a metric, or its threshold, as a lost check, unless the metric never decided.
func (b *templateBuilder) loseThreshold(from theirMetric, at *document.Value, format string, args ...any) {
	at.Skip()
	b.lostCheck = b.lostCheck || !from.advisory
	b.note(Lost, at, format, args...)
}

func (b *templateBuilder) tryQuery(from theirMetric, text string, lookUp variables) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("is empty")
	}
	if len(text) > maxQueryLength || len(strings.Join(strings.Fields(text), "")) > promql.MaxLength {
		return fmt.Errorf("is longer than %d bytes", promql.MaxLength)
	}
	q := &query{used: map[string]variable{}, terms: map[string]string{}, apps: b.appNames(), namespaces: b.appNamespaces()}
	text, err := q.mark(text, lookUp)
	if err != nil {
		return err
	}
	parse := q.parsePromQL
	if from.datadog {
		parse = q.parseDatadog
	}
	if err := parse(text); err != nil {
		return err
	}
	if len(q.others) > 0 {
		return fmt.Errorf("selects another workload by %s, and Haldane would read the canary's pods instead. Write it as a shared metric", strings.Join(q.others, ", "))
	}
	s, err := recognise(q.expr)
	if err != nil {
		return err
	}
	from.bounds = from.bounds.inclusive(s, from.datadog)
	d := draftMetric(from.name, s, from.bounds)
	if from.datadog {
		q.restoreDatadog(d)
	}
	if d.Gauge != nil && s.gauge != q.expr && hasFallback(q.expr) {
		b.note(Check, from.at, "its fallback for no data is removed, because no data never passes. "+
			"If the metric has no series until something fails, a healthy canary cannot pass: export it from the start, or add `or 0 * sum(up)` to the query")
	} else if d.Gauge == nil && hasFallback(q.expr) {
		b.note(Changed, from.at, "its fallback for no data or for a division by zero is removed. With too little data, the canary now waits, and does not pass")
	}
	if b.useRouterTemplate(from, q, s, d) {
		return nil
	}
	args, err := q.arguments(queriesOf(d.Metric)...)
	if err != nil {
		return err
	}
	if err := b.add(from, d, args); err != nil {
		return err
	}
	b.explain(from.at, q, from.builtIn)
	if s.versus != 0 {
		b.note(Changed, from.at, "its query compared two versions, so it now reads one, and its threshold is the tolerance. Haldane compares the canary with the control")
	}
	b.keepThreshold(from, q, s, d)
	return nil
}

func queriesOf(m v1alpha1.Metric) []string {
	switch {
	case m.Ratio != nil:
		return []string{m.Ratio.Bad, m.Ratio.Good, m.Ratio.Total}
	case m.Histogram != nil:
		return []string{m.Histogram.Series}
	}
	return []string{m.Gauge.Query}
}

// tryMetric adds a metric, under a name that is free, unless the template would then not be valid.
func (b *templateBuilder) tryMetric(metric *v1alpha1.Metric, args []v1alpha1.Argument, advisory bool) error {
	trial := &v1alpha1.AnalysisTemplate{Spec: *b.spec.DeepCopy()}
	metric.Name = freeName(cmp.Or(strings.TrimSpace(metric.Name), "metric"), trial.Spec.Metrics)
	trial.Spec.Metrics = append(trial.Spec.Metrics, *metric)
	for _, arg := range args {
		if i := slices.IndexFunc(trial.Spec.Args, func(other v1alpha1.Argument) bool { return other.Name == arg.Name }); i < 0 {
			trial.Spec.Args = append(trial.Spec.Args, arg)
		} else if trial.Spec.Args[i].Type != arg.Type {
			trial.Spec.Args[i].Type = "" // text may stand after = and =~ alike
		}
	}
	// It is checked as a deciding one, since the template may have no other yet.
	if faults := template.Validate(trial); len(faults) > 0 {
		return fmt.Errorf("cannot be judged pod by pod: %s", cmp.Or(faults[0].Detail, faults[0].Type.String()))
	}
	b.spec = trial.Spec
	b.spec.Metrics[len(b.spec.Metrics)-1].Advisory = advisory
	return nil
}

func (b *templateBuilder) add(from theirMetric, d *draft, args []v1alpha1.Argument) error {
	if err := b.tryMetric(&d.Metric, args, from.advisory); err != nil {
		return err
	}
	if d.Name != from.name {
		b.note(Changed, from.at, "the metric is named %s", d.Name)
	}
	if len(d.assumed) > 0 {
		b.note(Check, from.at, "%s", strings.Join(d.assumed, "; "))
	}
	return nil
}

// freeName returns a name that fits, and that none of the metrics has.
func freeName(name string, metrics []v1alpha1.Metric) string {
	free := fmt.Sprintf("%.63s", name)
	for n := 2; slices.ContainsFunc(metrics, func(m v1alpha1.Metric) bool { return m.Name == free }); n++ {
		free = fmt.Sprintf("%.58s-%d", name, n)
	}
	return free
}

// explain says what was done to a query, and takes the names of its labels for the template's.
func (b *templateBuilder) explain(at *document.Value, q *query, builtIn bool) {
	if len(q.removed) > 0 {
		b.note(Changed, at, "the matchers on %s are removed, because Haldane finds each group's series by its pods", strings.Join(q.removed, ", "))
	}
	if len(q.unsure) > 0 {
		b.note(Check, at, "Haldane assumes that %s named the app itself. If it named another workload, write this as a shared metric", strings.Join(q.unsure, ", "))
	}
	if filters(q.expr) {
		b.note(Check, at, "its query ends in a comparison, so it returns no data while that is false, and the canary cannot pass then. Remove the comparison, and set a limit instead")
	}
	if q.hadFloor {
		b.note(Changed, at, "its condition on the amount of traffic is removed, because Haldane itself waits until it has enough requests for a verdict")
	}
	if !q.selectedCanary() && q.router == "" && !builtIn {
		b.note(Check, at, "its query did not select the canary, and now runs for each of the app's pods. If its series do not come from those pods, set shared: true and remove the tolerance")
	}
	if len(q.baked) > 0 {
		b.note(Changed, at, "the argument %s is replaced by its value", strings.Join(q.baked, ", "))
	}
	if q.narrowedTo != "" {
		b.note(Changed, at, "it now selects %s, to read only the requests that each pod receives", q.narrowedTo)
	}
	if q.keptTimeouts {
		b.note(Changed, at, "the response code 0 now counts as 504 did, because the pod's sidecar reports it when a caller times out or disconnects")
	}
	if q.router != "" {
		b.note(Check, at, "%s comes from the router's pods, so Haldane finds no data for it, and the canary cannot pass. "+
			"Set labels.group to identify each group's series, or use the app's own metrics", q.router)
		return
	}
	b.useLabels(at, q.namespace, q.podLabel)
}

// useLabels sets the labels that hold a pod's namespace and name, where either is known. They come in pairs.
func (b *templateBuilder) useLabels(at *document.Value, namespace, pod string) {
	if namespace == "" && pod == "" {
		return
	}
	for _, pair := range [][2]string{{"kubernetes_namespace", "kubernetes_pod_name"}, {"k8s_namespace_name", "k8s_pod_name"}, {"exported_namespace", "exported_pod"}} {
		if namespace == pair[0] || pod == pair[1] {
			namespace, pod = cmp.Or(namespace, pair[0]), cmp.Or(pod, pair[1])
		}
	}
	namespace, pod = cmp.Or(namespace, "namespace"), cmp.Or(pod, "pod")
	if b.spec.Labels == nil {
		b.spec.Labels = &v1alpha1.SeriesLabels{Namespace: &namespace, Pod: pod}
	} else if used := b.spec.Labels; *used.Namespace != namespace || used.Pod != pod {
		b.note(Check, at, "its series have the labels %s and %s, but the template finds pods by %s and %s: move this metric to a template of its own",
			namespace, pod, *used.Namespace, used.Pod)
	}
}

// parseDuration reads a Go duration, or a bare number of seconds.
func parseDuration(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if text != "" && strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := config.ParseDuration(v1alpha1.Duration(text))
	return d, err == nil
}

func (o *object) readDuration(at *document.Value, text string) time.Duration {
	d, ok := parseDuration(text)
	if !ok {
		o.loseCheck(at, "is not a duration such as 30s or 5m")
	}
	return d
}

func duration(d time.Duration) v1alpha1.Duration {
	return v1alpha1.Duration(model.Duration(d.Round(time.Second)).String())
}

// finish returns the template, or nil if no metric could decide.
func (b *templateBuilder) finish(kind, name string) *v1alpha1.AnalysisTemplate {
	if !slices.ContainsFunc(b.spec.Metrics, func(m v1alpha1.Metric) bool { return !m.Advisory }) {
		return nil
	}
	if labels := b.spec.Labels; labels != nil && *labels.Namespace == "namespace" && labels.Pod == "pod" {
		b.spec.Labels = nil
	}
	b.setDurations(&b.spec)
	return &v1alpha1.AnalysisTemplate{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: kind}, ObjectMeta: b.meta(kind, name), Spec: b.spec}
}

// setDurations never shortens an analysis.
func (b *templateBuilder) setDurations(spec *v1alpha1.AnalysisTemplateSpec) {
	const longest = 7 * 24 * time.Hour
	if b.minDuration+b.warmUp > longest {
		b.note(Changed, b.root, "its durations are shortened to one week")
	}
	earlier, _ := parseDuration(string(spec.MinDuration))
	warmUp, least := min(b.warmUp, longest), min(max(b.minDuration, earlier), longest)
	if warmUp > 0 {
		spec.WarmUp = duration(warmUp)
	}
	if least > 0 {
		spec.MinDuration = duration(least)
	}
	if needed := 2 * max(least, warmUp); needed > judge.DefaultMaxDuration {
		spec.MaxDuration = duration(needed)
	}
}
