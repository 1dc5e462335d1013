package convert

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/providers/promql"
)

// notEvents is a counter of something other than events, such as time or bytes.
var notEvents = regexp.MustCompile(`(_sum|_(seconds|bytes)_total)$`)

// shape is what a query measures. The query's value is scale times that, plus offset.
type shape struct {
	scale, offset float64
	// part and whole make a ratio.
	part, whole promql.Selector
	// buckets and quantile make a histogram.
	buckets  promql.Selector
	quantile float64
	// gauge is the whole query, for when it is neither.
	gauge parser.Expr
	// versus is DIV or SUB where the query compared the canary with the stable version by itself.
	// Then scale and offset lead from that quotient or difference to the query's value.
	versus parser.ItemType
}

// recognise finds the usual shapes. Anything else is a gauge.
func recognise(expr parser.Expr) (shape, error) {
	core, scale, offset := peel(expr)
	if binary, ok := core.(*parser.BinaryExpr); ok && (binary.Op == parser.DIV || binary.Op == parser.SUB) && alike(binary.LHS, binary.RHS) {
		s, err := recognise(binary.LHS)
		if s.scale < 0 || s.offset != 0 || s.versus != 0 {
			return s, errors.New("compares the canary with another version in a way that is not recognised: Haldane compares them itself, so write the query for one")
		}
		if binary.Op == parser.SUB {
			scale *= s.scale
		}
		s.scale, s.offset, s.versus = scale, offset, binary.Op
		return s, err
	}
	if comparesWithItself(expr) {
		return shape{}, errors.New("compares the canary with another version: Haldane compares them itself, so write the query for one")
	}
	// The worst of several shares or quantiles is compared as all of them. Its threshold gets a guard.
	if extreme, ok := core.(*parser.AggregateExpr); ok && (extreme.Op == parser.MAX || extreme.Op == parser.MIN) {
		inner, innerScale, innerOffset := peel(extreme.Expr)
		core, scale, offset = inner, scale*innerScale, scale*innerOffset+offset
	}
	s, ok := ratioShape(core)
	if !ok {
		s, ok = histogramShape(core)
	}
	if s.gauge = withoutFallback(expr); !ok {
		return shape{scale: 1, gauge: s.gauge}, nil
	}
	s.scale, s.offset = scale*s.scale, scale*s.offset+offset
	return s, nil
}

func alike(a, b parser.Expr) bool {
	a, b = unwrap(a), unwrap(b)
	return len(parser.ExtractSelectors(a)) > 0 && a.String() == b.String()
}

// comparesWithItself finds x/x or x-x, as is left where only the removed matchers told two sides apart.
// Such a query would be the same in every group, and pass whatever happened.
func comparesWithItself(expr parser.Expr) (found bool) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if binary, ok := node.(*parser.BinaryExpr); ok && !binary.Op.IsSetOperator() && binary.Op != parser.ADD && binary.Op != parser.MUL {
			left, _, _ := peel(binary.LHS)
			right, _, _ := peel(binary.RHS)
			found = found || alike(left, right)
		}
		return nil
	})
	return found
}

func constant(expr parser.Expr) (float64, bool) {
	switch node := expr.(type) {
	case *parser.NumberLiteral:
		return node.Val, true
	case *parser.ParenExpr:
		return constant(node.Expr)
	case *parser.Call:
		if node.Func.Name == "vector" {
			return constant(node.Args[0])
		}
	}
	return 0, false
}

// withoutFallback drops an outer `or vector(0)` or scalar(...), which belong to no pod.
func withoutFallback(expr parser.Expr) parser.Expr {
	switch node := expr.(type) {
	case *parser.ParenExpr:
		if inner := withoutFallback(node.Expr); inner != node.Expr {
			return &parser.ParenExpr{Expr: inner}
		}
	case *parser.Call:
		if node.Func.Name == "scalar" {
			return withoutFallback(node.Args[0])
		}
	case *parser.BinaryExpr:
		if _, ok := constant(node.RHS); ok && node.Op == parser.LOR {
			return withoutFallback(node.LHS)
		}
	}
	return expr
}

// hasFallback tells a query with a value for no data, or a guard against a division by zero.
func hasFallback(expr parser.Expr) (found bool) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.Call:
			found = found || node.Func.Name == "clamp_min"
		case *parser.BinaryExpr:
			_, fixed := constant(node.RHS)
			_, _, added := peel(node.RHS)
			found = found || node.Op == parser.LOR && fixed || node.Op == parser.DIV && !fixed && added > 0
		}
		return nil
	})
	return found
}

// filters tells a query that is a comparison, and so drops the series for which that is false.
func filters(expr parser.Expr) bool {
	comparison, ok := unwrap(expr).(*parser.BinaryExpr)
	return ok && comparison.Op.IsComparisonOperator() && !comparison.ReturnBool
}

// unwrap drops what only guards against no data or a division by zero.
func unwrap(expr parser.Expr) parser.Expr {
	switch node := withoutFallback(expr).(type) {
	case *parser.ParenExpr:
		return unwrap(node.Expr)
	case *parser.BinaryExpr:
		if zero, ok := constant(node.RHS); ok && zero == 0 && !node.ReturnBool && (node.Op == parser.GTR || node.Op == parser.GTE || node.Op == parser.NEQ) {
			return unwrap(node.LHS)
		}
		return node
	default:
		return node
	}
}

// peel takes off the arithmetic with constants: expr is scale times core, plus offset.
func peel(expr parser.Expr) (core parser.Expr, scale, offset float64) {
	binary, ok := unwrap(expr).(*parser.BinaryExpr)
	if !ok {
		return unwrap(expr), 1, 0
	}
	inner := binary.LHS
	number, right := constant(binary.RHS)
	if !right {
		inner = binary.RHS
		if number, ok = constant(binary.LHS); !ok {
			return binary, 1, 0
		}
	}
	switch core, scale, offset = peel(inner); {
	case binary.Op == parser.MUL && number != 0:
		return core, scale * number, offset * number
	case binary.Op == parser.DIV && number != 0 && right:
		return core, scale / number, offset / number
	case binary.Op == parser.ADD:
		return core, scale, offset + number
	case binary.Op == parser.SUB && right:
		return core, scale, offset - number
	case binary.Op == parser.SUB:
		return core, -scale, number - offset
	}
	return binary, 1, 0
}

// counted returns the selector under sum(rate(...)) and its like.
func counted(expr parser.Expr) (promql.Selector, bool) {
	switch node := unwrap(expr).(type) {
	case *parser.AggregateExpr:
		if node.Op == parser.SUM {
			return counted(node.Expr)
		}
	case *parser.Call:
		if node.Func.Name == "clamp_min" {
			return counted(node.Args[0])
		}
		if slices.Contains([]string{"rate", "irate", "increase"}, node.Func.Name) {
			if window, ok := node.Args[0].(*parser.MatrixSelector); ok {
				selector := window.VectorSelector.(*parser.VectorSelector)
				return selector.LabelMatchers, selector.OriginalOffset == 0
			}
		}
	case *parser.VectorSelector:
		name := promql.Selector(node.LabelMatchers).Name()
		return node.LabelMatchers, node.OriginalOffset == 0 && (strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_bucket"))
	}
	return nil, false
}

// boundsTraffic tells a comparison of a count of events with a number, which is true where there is much traffic or, if not floor, little.
func boundsTraffic(expr parser.Expr, floor bool) bool {
	for {
		inner, ok := expr.(*parser.ParenExpr)
		if !ok {
			break
		}
		expr = inner.Expr
	}
	comparison, ok := expr.(*parser.BinaryExpr)
	if !ok || !comparison.Op.IsComparisonOperator() || comparison.ReturnBool {
		return false
	}
	count, above := comparison.LHS, comparison.Op == parser.GTR || comparison.Op == parser.GTE || comparison.Op == parser.NEQ
	if _, ok = constant(comparison.RHS); !ok {
		count, above = comparison.RHS, !above
		_, ok = constant(comparison.LHS)
	}
	count, _, _ = peel(count)
	_, counts := counted(count)
	return ok && counts && above == floor
}

// ratioShape recognises part/whole, and (whole-part)/whole.
func ratioShape(core parser.Expr) (s shape, ok bool) {
	division, ok := core.(*parser.BinaryExpr)
	if !ok || division.Op != parser.DIV {
		return s, false
	}
	above, scale, offset := peel(division.LHS)
	below, belowScale, guard := peel(division.RHS)
	// A little added below only guards against a division by zero.
	if s.whole, ok = counted(below); !ok || offset != 0 || guard < 0 || guard > 0.01 {
		return s, false
	}
	s.scale = scale / belowScale
	if rest, isRest := above.(*parser.BinaryExpr); isRest && rest.Op == parser.SUB && alike(rest.LHS, below) {
		above, s.scale, s.offset = rest.RHS, -s.scale, s.scale
	}
	s.part, ok = counted(above)
	return s, ok && !notEvents.MatchString(s.part.Name()) && !notEvents.MatchString(s.whole.Name())
}

func histogramShape(core parser.Expr) (s shape, ok bool) {
	call, ok := core.(*parser.Call)
	if !ok || call.Func.Name != "histogram_quantile" {
		return s, false
	}
	if s.quantile, ok = constant(call.Args[0]); ok {
		s.buckets, ok = counted(call.Args[1])
	}
	s.scale = 1
	return s, ok
}

// narrowing returns the one matcher by which the part is narrower than the whole, if that is all that sets them apart.
func (s shape) narrowing() *labels.Matcher {
	only := func(these, notThose promql.Selector) promql.Selector {
		return slices.DeleteFunc(slices.Clone(these), func(m *labels.Matcher) bool {
			return slices.ContainsFunc(notThose, func(other *labels.Matcher) bool { return other.String() == m.String() })
		})
	}
	extra := only(s.part, s.whole)
	if len(extra) != 1 || extra[0].Name == "__name__" ||
		slices.ContainsFunc(only(s.whole, s.part), func(m *labels.Matcher) bool { return m.Name != extra[0].Name }) {
		return nil
	}
	return extra[0]
}

// rest selects what is in the whole and not in the part, where a selector can say that.
func (s shape) rest() (promql.Selector, bool) {
	m := s.narrowing()
	if m == nil {
		return nil, false
	}
	inverse, err := m.Inverse()
	return s.whole.With(promql.Selector{inverse}), err == nil
}
