package console

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/internal/console/unit"
)

// admitToAnalyses asks what the API would, since no Kubernetes right covers them.
func (c *Console) admitToAnalyses(v *visit) error {
	if !v.seesAll && v.name != "" {
		return wire.Errorf(http.StatusForbidden, "the API's analyses are shown only to those who have its token")
	}
	return c.admit(v)
}

func (c *Console) listAnalyses(v *visit) (page.Content, error) {
	if err := c.admitToAnalyses(v); err != nil {
		return nil, err
	}
	var rows []page.Row
	for _, a := range c.Analyses.List() {
		rows = append(rows, page.AnalysisRow(a.ID, a.Name, a.State == analyses.Running, a.State == analyses.Cancelled, a.Verdict, a.Summary, a.Created))
	}
	return page.Analyses(rows, v.URL.Query().Get("q")), nil
}

func (c *Console) showAnalysis(v *visit) (page.Content, error) {
	p, err := c.readAnalysis(v, pagePatience)
	p.Download = v.URL.EscapedPath() + "/evidence.html"
	return p, err
}

func (c *Console) saveAnalysis(v *visit) (page.Content, error) {
	v.file = "analysis-" + v.PathValue("id") + ".html"
	return c.readAnalysis(v, filePatience)
}

func (c *Console) readAnalysis(v *visit, patience time.Duration) (page.Analysis, error) {
	if err := c.admitToAnalyses(v); err != nil {
		return page.Analysis{}, err
	}
	id := v.PathValue("id")
	a, err := c.records.Get(v.Context(), id, func(ctx context.Context, _ analyses.Analysis) (analyses.Analysis, error) {
		return c.Analyses.Get(ctx, id)
	})
	if err != nil {
		return page.Analysis{}, wire.Missing(err, "analysis", id)
	}
	over := c.trace(v, trace.Subject{
		Key: id, From: a.Spec.From, Until: c.Analyses.Now(), Stored: a.Result, Ended: a.State != analyses.Running,
		Start: func() (*analysis.Run, error) { return c.Analyses.Again(a) },
	}, patience)
	if a.State != analyses.Running {
		a.Result = a.Result.Stopped()
	}
	var names []string
	for _, template := range a.Spec.Templates {
		names = append(names, template.Name)
	}
	group := func(label string, g analyses.Group) page.Fact {
		return page.Fact{Label: label, Value: strings.TrimSpace(strings.Join(g.ReplicaSets, ", ") + " " + g.Matchers)}
	}
	p := page.AnalysisOf(cmp.Or(a.Name, id), a.Verdict, a.Summary, page.EvidenceOf(a.Result, unit.Of(a.Spec.Templates), over, a.Queries),
		group("Canary", a.Spec.Canary), group("Control", a.Spec.Control), group("Main", a.Spec.Main),
		page.Fact{Label: "Namespace", Value: a.Spec.Namespace}, page.Fact{Label: "Templates", Value: strings.Join(names, ", ")})
	p.From, p.Until = a.Spec.From, a.Through
	if a.State == analyses.Cancelled {
		p.Cancel()
	}
	return p, nil
}
