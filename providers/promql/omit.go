package promql

import (
	"fmt"
	"time"

	"github.com/prometheus/prometheus/promql/parser"
)

// Omission says which of a selector's series a gauge must leave out.
type Omission struct {
	// MaxAge is how long a series counts after its last sample.
	MaxAge time.Duration
	// Ended is set if Prometheus carries some series forward for longer than that.
	Ended  bool
	Copies []Copy
}

// Copy narrows a selector to series that repeat others. They count only while no original with the same labels On does.
type Copy struct {
	Series, Original Selector
	On               []string
}

// Omitting returns the gauge as a query without some series. The keys are its selectors, as text.
func (g Gauge) Omitting(omissions map[string]Omission) (string, error) {
	text := g.String()
	// A fresh tree has the places in the text as it is now.
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return "", err
	}
	var out string
	var done int
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		selector, instant := readDirectly(node)
		if selector == nil {
			return nil
		}
		place := node.PositionRange()
		if int(place.Start) < done || selector.OriginalOffset != 0 {
			return nil
		}
		s := Selector(selector.LabelMatchers)
		out += text[done:place.Start] + omissions[s.String()].apply(text[place.Start:place.End], s, instant)
		done = int(place.End)
		return nil
	})
	return out + text[done:], nil
}

// readDirectly returns the selector that a node is, or that it is a function of, sample by sample.
func readDirectly(node parser.Node) (_ *parser.VectorSelector, instant bool) {
	switch node := node.(type) {
	case *parser.VectorSelector:
		return node, true
	case *parser.Call:
		for _, arg := range node.Args {
			if matrix, ok := arg.(*parser.MatrixSelector); ok {
				return matrix.VectorSelector.(*parser.VectorSelector), false
			}
			if selector, ok := arg.(*parser.VectorSelector); ok && node.Func.Name == "timestamp" {
				return selector, true
			}
		}
	}
	return nil, false
}

// apply filters a vector that has the selector's labels. A function of a range says for itself how long a sample counts.
func (o Omission) apply(vector string, s Selector, instant bool) string {
	recent := func(s Selector) string {
		return fmt.Sprintf("time() - %s <= %g", s.SampleTimes(), o.MaxAge.Seconds())
	}
	if o.Ended && instant {
		vector = fmt.Sprintf("(%s and %s)", vector, recent(s))
	}
	for _, c := range o.Copies {
		match := &parser.BinaryExpr{
			Op: parser.LAND, LHS: s.With(c.Series).node(), RHS: verbatim{text: recent(s.With(c.Original))},
			VectorMatching: &parser.VectorMatching{Card: parser.CardManyToMany, On: true, MatchingLabels: c.On},
		}
		vector = fmt.Sprintf("(%s unless (%s))", vector, match)
	}
	return vector
}

// verbatim is an expression that is already text.
type verbatim struct {
	parser.Expr
	text string
}

func (v verbatim) String() string { return v.text }
