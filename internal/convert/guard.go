package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// A compared metric's limit is on the mean over the canary's pods and series. A threshold on anything else, such as the worst
// route or a total, is kept by a guard: a second metric, which runs the original query over all of the canary's pods.

// deploymentArgument is filled in by the daemon.
const deploymentArgument = "deployment"

// takesExtreme tells a query that picks the highest or the lowest of several series or samples.
func takesExtreme(expr parser.Expr) (found bool) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.AggregateExpr:
			found = found || slices.Contains([]parser.ItemType{parser.MAX, parser.MIN, parser.TOPK, parser.BOTTOMK, parser.QUANTILE}, node.Op)
		case *parser.Call:
			found = found || node.Func.Name == "max_over_time" || node.Func.Name == "min_over_time"
		}
		return nil
	})
	return found
}

// splitsBy tells whether a query's result may have several series, and by which labels if it names them.
func splitsBy(expr parser.Expr) (names []string, several bool) {
	switch node := expr.(type) {
	case *parser.AggregateExpr:
		return slices.Clone(node.Grouping), node.Without || len(node.Grouping) > 0
	case *parser.VectorSelector:
		return nil, true
	case *parser.Call:
		if node.Func.Name == "histogram_quantile" {
			names, several = splitsBy(node.Args[1])
			if slices.Equal(names, []string{"le"}) {
				return nil, false
			}
			return slices.DeleteFunc(names, func(name string) bool { return name == "le" }), several
		}
	}
	for child := range parser.ChildrenIter(expr) {
		if inner, ok := child.(parser.Expr); ok {
			more, split := splitsBy(inner)
			names, several = appendOnce(names, more...), several || split
		}
	}
	return names, several
}

// isMean tells a gauge whose threshold is known to hold for the mean over the pods too. Every other gauge gets a guard.
func (q *query) isMean(expr parser.Expr, limits bounds) bool {
	core, _, offset := peel(expr)
	switch node := core.(type) {
	case *parser.VectorSelector:
		return strings.HasPrefix(q.terms[node.Name], "avg:")
	case *parser.AggregateExpr:
		_, several := splitsBy(node.Expr)
		// A total is 0 exactly when the mean is.
		none := offset == 0 && limits.max != nil && *limits.max == 0
		return node.Op == parser.AVG && several || node.Op == parser.SUM && none
	}
	return false
}

// guards returns a metric for each of the bounds. With no podLabel, it reads the whole namespace.
func guards(name string, s shape, podLabel string, limits bounds) (metrics []v1alpha1.Metric) {
	own, err := parser.NewParser(parser.Options{}).ParseExpr(s.gauge.String())
	if err != nil {
		return nil
	}
	pods := labels.MustNewMatcher(labels.MatchRegexp, podLabel, "$("+deploymentArgument+")-canary-.+")
	parser.Inspect(own, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok && podLabel != "" {
			selector.LabelMatchers = append(selector.LabelMatchers, pods)
		}
		return nil
	})
	_, several := splitsBy(own)
	add := func(worst string, limit float64, direction v1alpha1.Direction) {
		query := own.String()
		if several {
			query = worst + "(" + query + ")"
		}
		// A counter of errors often has no series until the first. Requests without errors are a share of 0.
		if s.part != nil && s.scale > 0 && s.offset == 0 && worst == "max" {
			query = fmt.Sprintf("%s or 0 * count(%s)", query, s.whole.With(promql.Selector{pods}))
		}
		metrics = append(metrics, v1alpha1.Metric{
			Name: fmt.Sprintf("%.58s-%s", name, worst), Gauge: &v1alpha1.GaugeMetric{Query: query, Direction: direction}, Shared: true, Limit: number(limit),
		})
	}
	if limits.max != nil {
		add("max", *limits.max, "")
	}
	if limits.min != nil && (limits.max == nil || *limits.min != 0) {
		add("min", *limits.min, v1alpha1.DirectionDecrease)
	}
	return metrics
}

// keepThreshold adds guards where the compared metric's limit says less than the threshold did. If it cannot, a check is lost.
func (b *templateBuilder) keepThreshold(from theirMetric, q *query, s shape, d *draft) {
	if from.bounds == (bounds{}) {
		return
	}
	names, several := splitsBy(q.expr)
	bare := several && len(names) == 0 && !from.datadog
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(q.removed, name) && !podLabel.MatchString(name) })
	why := d.unkept
	switch {
	case why != "":
	case q.takesExtreme || takesExtreme(q.expr):
		why = "the threshold applies to the highest or the lowest value, but a limit applies to the mean"
	case from.everySeries && (several && !from.datadog || q.splitByTags):
		why = "the threshold applies to every series, but a limit applies to all of them together"
	case bare:
		why = "the threshold applies to a single series, but a limit applies to the mean of all series"
	case d.Gauge != nil && s.versus == 0 && q.router == "" && !q.isMean(s.gauge, from.bounds):
		why = "the threshold applies to one result for all of the canary's pods, but a limit applies to the mean of each pod's result"
	case len(names) > 0:
		why = "the threshold could apply to the series of any " + strings.Join(names, " and ") + ", but a limit applies to all of them together"
	default:
		return
	}
	podLabel := "pod"
	if b.spec.Labels != nil {
		podLabel = b.spec.Labels.Pod
	}
	over := "the canary's pods"
	if why == isTotal && s.part == nil && !q.selectedCanary() {
		// The canary's pods alone would stay far below a total that covered the others too.
		podLabel, over, why = "", "the whole namespace", "the threshold applies to a total that is not limited to the canary"
	}
	var added []v1alpha1.Metric
	if !from.datadog && q.router == "" && s.versus == 0 {
		added = guards(d.Name, s, podLabel, from.bounds)
	}
	kept := len(added) > 0
	for _, metric := range added {
		args, err := q.arguments(metric.Gauge.Query)
		if kept = kept && err == nil && b.tryMetric(&metric, args, from.advisory) == nil; kept {
			b.note(Changed, from.threshold, "%s. The metric %s keeps the threshold, with the original query over %s", why, metric.Name, over)
		}
	}
	if !kept {
		b.loseThreshold(from, from.threshold, "%s, so the threshold is not fully converted", why)
	}
}
