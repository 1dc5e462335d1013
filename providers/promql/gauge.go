package promql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/promql/parser"
)

// Gauge is an expression that can be computed for each pod by itself.
type Gauge struct{ expr parser.Expr }

// ParseGauge reads a gauge's query, and narrows it to a group: every selector gets the group's
// matchers, and every aggregation and vector matching keeps the pod label, if there is one.
func ParseGauge(text string, group Selector, podLabel string) (Gauge, error) {
	expr, err := parse(text)
	if err != nil {
		return Gauge{}, err
	}
	if len(selectors(expr)) == 0 {
		return Gauge{}, errors.New("reads no series: name a metric of the pods")
	}
	if expr.Type() != parser.ValueTypeVector {
		return Gauge{}, fmt.Errorf("returns a %s, not one value for each series: remove the range or "+
			"scalar(...), or wrap it in a function such as avg_over_time", parser.DocumentedType(expr.Type()))
	}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if err = checkPerPod(node); err == nil {
			narrow(node, group, podLabel)
		}
		return err
	})
	return Gauge{expr}, err
}

// pinned tells whether a node reads at a fixed time, or in the future.
func pinned(node parser.Node) bool {
	switch node := node.(type) {
	case *parser.VectorSelector:
		return node.Timestamp != nil || node.StartOrEnd != 0 || node.OriginalOffset < 0
	case *parser.SubqueryExpr:
		return node.Timestamp != nil || node.StartOrEnd != 0 || node.OriginalOffset < 0
	}
	return false
}

func checkPerPod(node parser.Node) error {
	if pinned(node) {
		return errors.New("must read each step's own data: remove the @ or the negative offset")
	}
	call, ok := node.(*parser.Call)
	if !ok {
		return nil
	}
	switch call.Func.Name {
	case "scalar":
		return errors.New("scalar(...) loses the pod label: use the vector itself, with on() if its labels differ")
	case "vector", "absent", "absent_over_time":
		return fmt.Errorf("%s(...) returns a value that belongs to no pod: use a ratio, where absent errors count as "+
			"zero, or fall back on a series that each pod has, as in `x or 0 * up`", call.Func.Name)
	}
	return nil
}

func narrow(node parser.Node, group Selector, podLabel string) {
	switch node := node.(type) {
	case *parser.VectorSelector:
		node.LabelMatchers = Selector(node.LabelMatchers).With(group)
	case *parser.AggregateExpr:
		node.Grouping = setLabel(node.Grouping, podLabel, !node.Without)
	case *parser.BinaryExpr:
		if matching := node.VectorMatching; matching != nil {
			matching.MatchingLabels = setLabel(matching.MatchingLabels, podLabel, matching.On)
			matching.Include = setLabel(matching.Include, podLabel, false)
		}
	}
}

// setLabel puts a label in a list, or takes it out.
func setLabel(list []string, label string, present bool) []string {
	list = slices.DeleteFunc(list, func(other string) bool { return other == label })
	if present && label != "" {
		list = append(list, label)
	}
	return list
}

// String is the gauge as a query.
func (g Gauge) String() string { return g.expr.String() }

// Plain returns the selector that is all of the gauge, if it is one.
func (g Gauge) Plain() (Selector, bool) { return plain(g.expr) }

// Selectors lists the distinct selectors that the gauge reads, without their offsets.
func (g Gauge) Selectors() []Selector { return selectors(g.expr) }
