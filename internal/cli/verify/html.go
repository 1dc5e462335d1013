package verify

import (
	"bytes"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/judge"
)

// asHTML is the console's page of an analysis, as one file.
func asHTML(o *outcome) ([]byte, error) {
	over, result := trace.Of(&o.recording, o.Steps), o.Result
	if o.Verdict != pass && o.Verdict != fail {
		over.DecidedAt, result.Verdict = 0, judge.Inconclusive // a pass so far is none, if the run was cut short
	}
	control := o.Control
	if o.ControlOffset > 0 {
		control += ", " + span(time.Duration(o.ControlOffset)) + " earlier"
	}
	p := page.AnalysisOf("Canary analysis", result.Verdict, o.Summary, page.EvidenceOf(result, o.units, over, o.Queries),
		page.Fact{Label: "Canary", Value: o.Canary}, page.Fact{Label: "Control", Value: control}, page.Fact{Label: "Main", Value: o.Main},
		page.Fact{Label: "Requests", Value: o.traffic()}, page.Fact{Label: "Templates", Value: strings.Join(o.Templates, ", ")})
	if o.Verdict == couldNotRun {
		p.Label, p.Evidence.Label = "Error", "Error"
	}
	p.From, p.Until = o.From, o.To
	var out bytes.Buffer
	err := page.WriteFile(&out, p)
	return out.Bytes(), err
}
