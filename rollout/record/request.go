package record

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Request returns the analysis of one phase that has begun serving, with the earlier ones whose evidence it carries on.
// It depends on the Rollout alone, so whoever runs it against the same metrics reaches the same verdict.
func Request(r *v1alpha1.Rollout, phase int) analysis.Request {
	if IsObserved(r) {
		return observedRequest(r)
	}
	status := r.Status.Phases[phase]
	request := analysis.Request{
		Namespace: r.Namespace,
		Start:     status.ServingAt.Time,
		Phases:    len(r.Status.Phases) - 1,
		Canary:    analysis.Group{Namespace: r.Namespace, ReplicaSets: []string{status.ReplicaSets.Canary}, Created: r.Status.StartedAt.Time},
		Control:   analysis.Group{Namespace: r.Namespace, Created: r.Status.StartedAt.Time},
		Main:      analysis.Group{Namespace: r.Namespace},

		ServiceSuffix: workload.ScrapeSuffix,
	}
	// The first release stored no such time, and judged each phase by itself.
	if !status.EvidenceFrom.IsZero() {
		request.Start, request.Phases, request.PhaseStart = status.EvidenceFrom.Time, analyses(r), status.ServingAt.Time
		request.Shares, request.Zones = Layout(r)
	}
	request.MaxDuration = status.ServingAt.Sub(request.Start) + status.Rules.MaxDuration.Duration
	for _, covered := range r.Status.Phases[:phase+1] {
		if !covered.ServingAt.Time.Before(request.Start) {
			request.Control.ReplicaSets = union(request.Control.ReplicaSets, covered.ReplicaSets.Control)
			request.Main.ReplicaSets = union(request.Main.ReplicaSets, covered.ReplicaSets.Main...)
		}
	}
	addTemplates(&request, r, status.Rules.Analysis)
	return request
}

func addTemplates(request *analysis.Request, r *v1alpha1.Rollout, ofAnalysis string) {
	for _, template := range r.Spec.Templates {
		if template.Analysis == ofAnalysis {
			request.Templates = append(request.Templates, v1alpha1.AnalysisTemplate{
				ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: template.Name}, Spec: template.Spec,
			})
			// The copies that an earlier release made are not marked, so their rollouts end as they began.
			if !template.Confined {
				request.Trusted = append(request.Trusted, template.Name)
			}
		}
	}
}

// Layout returns the parts of a Request that grow while it runs.
func Layout(r *v1alpha1.Rollout) (shares []analysis.Share, zones map[string]string) {
	for _, s := range r.Status.Shares {
		shares = append(shares, analysis.Share{From: s.From.Time, Canary: float64(s.Canary), Control: float64(s.Control), Main: float64(s.Main)})
	}
	return shares, loadZones(r.Status.Zones)
}

// analyses counts those that can each roll the canary back. Phases in a row with the same templates are one, unless
// the first has no share, or a Release may give each its own pods.
func analyses(r *v1alpha1.Rollout) (count int) {
	phases := r.Status.Phases
	for i, phase := range phases {
		continues := i > 0 && r.Spec.Release == "" && phases[i-1].Rules.Analysis == phase.Rules.Analysis && percent(phases[i-1].Percent) > 0
		if phase.Rules.Analysis != "" && !continues {
			count++
		}
	}
	return count
}

func union(names []string, more ...string) []string {
	for _, name := range more {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

const longestSummary = 1000

// Analysis is what the state machine makes of a report.
func Analysis(report *analysis.Report) rollout.Analysis {
	result, served := &report.Result, report.Served
	seen := rollout.Analysis{
		Verdict: result.Verdict, Summary: rollout.ClipTo(result.Summary, longestSummary), Through: report.Through, Step: report.Step, Expires: report.Expires,
		Served: rollout.Served{Main: served.Main, Canary: served.Canary, Control: served.Control}, ToClear: served.ToAdvance, ToProve: served.ToPass,
	}
	if advance := result.MayAdvance(); advance.Verdict == judge.Pass {
		seen.Cleared = rollout.ClipTo(advance.Summary, longestSummary)
	}
	for _, m := range result.Metrics {
		if !m.Advisory && m.Verdict != judge.Pass {
			seen.Unproven = append(seen.Unproven, m.Name)
		}
	}
	if !result.Harm && !result.Incident {
		seen.HarmlessRequests = int(result.Requests)
	}
	return seen
}

// Measured is the canary's share of the requests in a report, and is empty where none were counted.
func Measured(report *analysis.Report) v1alpha1.Number {
	if share, known := Analysis(report).Served.Measured(); known {
		return number(share)
	}
	return ""
}
