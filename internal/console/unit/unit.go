// Package unit writes a metric's numbers for people, alike in a terminal and on a page.
package unit

import (
	"math"
	"strconv"
	"strings"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Unit says how a metric's numbers are written.
type Unit struct {
	Kind judge.Kind
	Name string
	// Quantile is a histogram's.
	Quantile float64
	// LimitOnly is set where nothing is compared, and Global where the metric belongs to no pod.
	LimitOnly, Global bool
	// Rough gives three digits, as the judge's sentences do, and not four.
	Rough bool
}

// Of returns each metric's unit by name. A metric that cannot be read has bare numbers.
func Of(templates []v1alpha1.AnalysisTemplate) map[string]Unit {
	units := map[string]Unit{}
	for _, named := range templates {
		parsed, _ := template.Parse(&named)
		for _, metric := range parsed.Metrics {
			units[metric.Name] = Unit{Kind: metric.Kind, Name: metric.Unit, Quantile: metric.Quantile, LimitOnly: metric.LimitOnly, Global: metric.Global}
		}
	}
	return units
}

// Scale returns what a value is multiplied by to be written, and what follows the number.
func (u Unit) Scale(value float64) (factor float64, suffix string) {
	factor, suffix = 1, strings.TrimRight(" "+u.Name, " ")
	switch {
	case u.Kind == judge.Ratio:
		return 100, "%"
	case u.Name == "seconds" && math.Abs(value) < 1:
		return 1000, " ms"
	case u.Name == "seconds":
		return 1, " s"
	case u.Name == "bytes":
		for _, larger := range []string{" KiB", " MiB", " GiB", " TiB"} {
			if math.Abs(value*factor) >= 1024 {
				factor, suffix = factor/1024, larger
			}
		}
	}
	return factor, suffix
}

// Write gives a value with its unit.
func (u Unit) Write(value float64) string {
	factor, suffix := u.Scale(value)
	value *= factor
	if size := math.Abs(value); size >= 999.5 && size < 1e15 {
		return strconv.FormatFloat(value, 'f', 0, 64) + suffix
	}
	digits := 4
	if u.Rough {
		digits = 3
	}
	return strconv.FormatFloat(value, 'g', digits, 64) + suffix
}

// Basis says how much data stands behind an estimate.
func (u Unit) Basis(e judge.Estimate) string {
	noun := "request"
	if u.Kind == judge.Gauge {
		noun = "reading"
	}
	basis := status.Count(int(math.Round(e.Samples)), noun)
	if u.Global {
		return basis
	}
	return basis + " on " + status.Count(e.Pods, "pod")
}

// Interval gives a range whose ends may be unbounded.
func (u Unit) Interval(i judge.Interval) string {
	switch {
	case i.Low == nil && i.High == nil:
		return "not yet bounded"
	case i.Low == nil:
		return "at most " + u.Write(*i.High)
	case i.High == nil:
		return "at least " + u.Write(*i.Low)
	}
	return u.Write(*i.Low) + " to " + u.Write(*i.High)
}

// Lacking stands in for an estimate that a metric does not have. Where one group has no data the judge estimates
// neither, so neither is blamed here: the metric's sentence names the group.
func (u Unit) Lacking(m judge.MetricResult) string {
	if u.LimitOnly || u.Global || m.Canary.Value != nil || m.Reference.Value != nil {
		return "no data"
	}
	return "not compared"
}
