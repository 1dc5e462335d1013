package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/judge"
)

// traffic says how the requests divided among the groups, or is empty if none were counted.
func (o *outcome) traffic() string {
	t := o.Traffic
	if t.Requests == 0 || !o.ReleasedAt.IsZero() {
		return ""
	}
	percent := unit.Unit{Kind: judge.Ratio, Rough: true}.Write
	var parts []string
	for _, g := range []struct {
		name, matchers     string
		measured, intended float64
	}{
		{"canary", o.Canary, t.Measured.Canary, t.Intended.Fractions().Canary},
		{"control", o.Control, t.Measured.Control, t.Intended.Fractions().Control},
		{"main", o.Main, t.Measured.Main, t.Intended.Fractions().Main},
	} {
		if g.matchers != "" && o.hasShares {
			parts = append(parts, fmt.Sprintf("%s %s (expected %s)", g.name, percent(g.measured), percent(g.intended)))
		} else if g.matchers != "" {
			parts = append(parts, g.name+" "+percent(g.measured))
		}
	}
	return strings.Join(parts, ", ")
}

// trafficWarnings has the judge's word on the shares. Without them, it points out a canary whose pods complete too little.
func (o *outcome) trafficWarnings() []string {
	if said := o.Traffic.Sentence; said != "" && !strings.Contains(o.Summary, said) && !slices.Contains(o.Warnings, said) {
		return []string{said}
	}
	counts := slices.IndexFunc(o.recording.Metrics, func(m judge.RecordedMetric) bool {
		return m.Kind != judge.Gauge && !m.NotRequests && !m.Global
	})
	if o.hasShares || !o.ReleasedAt.IsZero() || counts < 0 || counts >= len(o.Metrics) || o.Verdict == fail {
		return nil
	}
	const enough, fewer = 500, 0.85
	canary, old := o.Metrics[counts].Canary, o.Metrics[counts].Reference
	if canary.Pods == 0 || old.Samples < enough {
		return nil
	}
	part := canary.Samples / float64(canary.Pods) / (old.Samples / float64(old.Pods))
	if part > fewer {
		return nil
	}
	return []string{fmt.Sprintf("each canary pod completed %.0f%% fewer requests than each old pod. Requests that hang do not appear in metrics. "+
		"Set --shares, so that Haldane can distinguish a smaller share of traffic from lost requests", 100*(1-part))}
}
