package cli

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/judge"
)

func estimate(u unit.Unit, m judge.MetricResult, e judge.Estimate) string {
	if e.Value == nil {
		return u.Lacking(m)
	}
	return u.Write(*e.Value) + ", from " + u.Basis(e)
}

func writeMetric(w io.Writer, m judge.MetricResult, u unit.Unit) {
	Say(w, "  %s: %s (%s)", m.Name, verdictWord(m), m.Reason)
	Say(w, "    %s", strings.TrimPrefix(m.Sentence, m.Name+": "))
	rows := [][]string{
		{"*", "canary", estimate(u, m, m.Canary)},
		{"o", cmp.Or(m.ComparedWith, "reference"), estimate(u, m, m.Reference)},
		{"=", "interval", u.Interval(m.Interval)},
	}
	if m.PastLastBucket {
		rows[0][2] += "; a guess, because it is above the histogram's last bucket"
	}
	if u.LimitOnly {
		rows = slices.Delete(rows, 1, 2)
	}
	if u.Global {
		rows[0][1] = "measured"
	}
	if m.Limit != nil {
		rows = append(rows, []string{"|", "limit", u.Write(*m.Limit)})
	}
	if m.HardLimit != nil {
		rows = append(rows, []string{" ", "hard limit", u.Write(*m.HardLimit)})
	}
	Table(w, "    ", rows)
	if picture := draw(m); picture != "" {
		Say(w, "    %s", picture)
	}
}

// draw shows the interval against the limit, on a scale that rises to the right. An end with no bound is an arrow.
func draw(m judge.MetricResult) string {
	const width = 60
	if m.Canary.Value == nil || m.Limit == nil {
		return ""
	}
	var points []float64
	for _, point := range []*float64{m.Canary.Value, m.Reference.Value, m.Limit, m.Interval.Low, m.Interval.High} {
		if point != nil {
			points = append(points, *point)
		}
	}
	least, reach := slices.Min(points), slices.Max(points)-slices.Min(points)
	if reach == 0 || math.IsInf(reach, 0) {
		return ""
	}
	column := func(value *float64, unbounded int) int {
		if value == nil {
			return unbounded
		}
		return 2 + int(math.Round((*value-least)/reach*(width-5)))
	}
	picture := []byte(strings.Repeat("-", width))
	for i := column(m.Interval.Low, 0); i <= column(m.Interval.High, width-1); i++ {
		picture[i] = '='
	}
	if m.Interval.Low == nil {
		picture[0] = '<'
	}
	if m.Interval.High == nil {
		picture[width-1] = '>'
	}
	if m.Reference.Value != nil {
		picture[column(m.Reference.Value, 0)] = 'o'
	}
	picture[column(m.Canary.Value, 0)] = '*'
	// The limit has a column of its own, so that no mark hides it or changes sides.
	at := column(m.Limit, 0)
	if *m.Canary.Value <= *m.Limit {
		at++
	}
	return string(picture[:at]) + "|" + string(picture[at:])
}
