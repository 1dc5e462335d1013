package convert

import (
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

const (
	// maxPhases is a Canary's limit.
	maxPhases = 20
	// standInPercentage is the one phase of a strategy that has checks and no weights.
	standInPercentage = 10
)

// phase gathers all that the other tool does at one weight.
type phase struct {
	percent float64
	// at is where the phase begins in the input.
	at   *document.Value
	wait time.Duration
	// manual is a gate that the input asked for. lostCheck is one that stands in for a check that does not carry over.
	manual, lostCheck bool
	// needsPods says of the phase at 0% that the other tool ran the new version during it.
	needsPods bool
	uses      []use

	predeploy, verify, postdeploy []string
}

// absorb takes on all that another phase waits for.
func (p *phase) absorb(other *phase) {
	p.wait, p.manual, p.lostCheck = p.wait+other.wait, p.manual || other.manual, p.lostCheck || other.lostCheck
	p.uses = append(p.uses, other.uses...)
	p.predeploy, p.verify = appendOnce(p.predeploy, other.predeploy...), appendOnce(p.verify, other.verify...)
	p.postdeploy = appendOnce(p.postdeploy, other.postdeploy...)
}

// timeline is a Canary's phases in the making.
type timeline struct {
	*object
	phases []*phase
	stable phase
	// afterGate are jobs for the start of the next phase.
	afterGate []string
	// blueGreen says that no user may reach the new version before it is promoted.
	blueGreen bool
}

// current returns the phase that the next step belongs to. Before the first weight, that is one at 0%.
func (t *timeline) current(at *document.Value) *phase {
	if len(t.phases) == 0 {
		t.phases = []*phase{{at: at}}
	}
	return t.phases[len(t.phases)-1]
}

// rise starts a phase. Where a weight can have none, the steps that follow it join the phase before, so that none is lost.
func (t *timeline) rise(percent float64, at *document.Value) {
	var reached float64
	if len(t.phases) > 0 {
		reached = t.current(at).percent
	}
	switch {
	case percent >= 100:
		t.note(Changed, at, "100%% is the stable phase, which is not analysed. Any check or pause at 100%% now runs in the phase before it")
	case percent < reached:
		t.note(Changed, at, "a phase cannot lower the percentage, so the canary stays at %g%%. The steps that follow belong to that phase", reached)
	case percent > reached:
		t.phases, t.afterGate = append(t.phases, &phase{percent: percent, at: at, predeploy: t.afterGate}), nil
	}
}

// serving returns the phases in which the canary gets requests, or copies of them. It makes one if there is none.
func (t *timeline) serving(at *document.Value) []*phase {
	first := 0
	if len(t.phases) > 0 && t.phases[0].percent == 0 && !t.blueGreen && !t.mirrored() {
		first = 1
	}
	if len(t.phases) == first {
		t.phases = append(t.phases, &phase{percent: standInPercentage, at: at})
		t.note(Check, at, "gives the canary no share of the traffic below 100%%, so it gets %d%% in one phase. Set the share that you want", standInPercentage)
	}
	return t.phases[first:]
}

func (t *timeline) mirrored() bool {
	return t.canary.Spec.Traffic != nil && t.canary.Spec.Traffic.Mirror != ""
}

// finish writes the phases into the Canary. It comes last, since a field that nothing has read counts as a lost check.
func (t *timeline) finish(at *document.Value) {
	t.settlePreview(at)
	t.thin(at)
	if t.reportUnread(); t.lostCheck && len(t.phases) == 0 {
		t.requireApproval(at, "a field that may be a check could not be converted")
	} else if t.lostCheck {
		t.current(at).lostCheck = true
	}
	spec := &t.canary.Spec
	var standIns []string
	for _, p := range t.phases {
		written := t.write(p)
		if spec.Phases = append(spec.Phases, written); p.lostCheck {
			standIns = append(standIns, written.Name)
		}
	}
	stable := v1alpha1.Phase{Name: rollout.StablePhase, Percent: "100", Predeploy: t.afterGate, Verify: t.stable.verify, Postdeploy: t.stable.postdeploy}
	spec.Phases = append(spec.Phases, stable)
	if len(standIns) > 0 {
		t.note(Changed, at, "a check could not be converted, so a person must decide instead, at the manual gate of %s. Replace the check before you remove that gate",
			strings.Join(standIns, ", "))
	}
	t.warn(at)
	simplify(spec)
}

// settlePreview keeps the phase at 0% where it is needed and possible. Otherwise its steps move to the start of the rollout.
func (t *timeline) settlePreview(at *document.Value) {
	if len(t.phases) == 0 || t.phases[0].percent > 0 {
		return
	}
	preview, spec := t.phases[0], &t.canary.Spec
	if t.blueGreen && !t.routed() {
		t.traffic().Switch = true
	}
	timed := preview.wait > 0 || len(preview.uses) > 0
	if t.blueGreen || t.routed() && (preview.needsPods || timed) {
		return
	}
	t.phases = t.phases[1:]
	switch {
	case preview.manual:
		spec.RequireApproval = true
	case preview.lostCheck:
		t.requireApproval(preview.at, "a check before the first weight could not be converted")
	case preview.needsPods:
		t.requireApproval(preview.at, "with no router, the canary gets requests as soon as it runs, and no longer only after this step")
	}
	if preview.manual = false; !preview.needsPods {
		preview.predeploy, preview.verify = append(preview.predeploy, preview.verify...), nil
	}
	if timed {
		t.note(Changed, preview.at, "a phase at 0%% needs a router, so this pause or analysis belongs to the first phase with traffic")
	}
	if timed || preview.lostCheck || len(preview.predeploy)+len(preview.verify)+len(preview.postdeploy) > 0 {
		first := t.serving(at)[0]
		preview.predeploy, preview.postdeploy = append(preview.predeploy, preview.postdeploy...), nil
		first.verify = appendOnce(preview.verify, first.verify...)
		first.absorb(preview)
	}
}

// thin joins neighbours until the phases fit. Each that is kept waits for all that those after it did.
func (t *timeline) thin(at *document.Value) {
	count := len(t.phases)
	if count <= maxPhases {
		return
	}
	t.note(Changed, at, "a Canary has at most %d phases, so these %d are joined into that many", maxPhases, count)
	var kept []*phase
	for i, p := range t.phases {
		if i == len(kept)*(count-1)/(maxPhases-1) {
			kept = append(kept, p)
			continue
		}
		// The joined phase runs its analysis only once, so it waits for the time of the other.
		for _, u := range p.uses {
			if u.template != nil {
				least, _ := parseDuration(string(u.template.Spec.MinDuration))
				p.wait = max(p.wait, least)
			}
		}
		kept[len(kept)-1].absorb(p)
	}
	t.phases = kept
}

func (t *timeline) write(p *phase) v1alpha1.Phase {
	written := v1alpha1.Phase{
		Name: rollout.Percent(p.percent*100 + 0.5).PhaseName(), Percent: number(p.percent), Analysis: t.analysisOf(p),
		Predeploy: p.predeploy, Verify: p.verify, Postdeploy: p.postdeploy,
	}
	if p.percent == 0 {
		written.Name = "preview"
	}
	unserved := p.percent == 0 && written.Analysis != nil && !t.mirrored()
	switch {
	case unserved && len(p.verify) > 0:
		// At 0%, verify jobs alone would end the phase, with no verdict on the metrics.
		p.manual = true
		t.note(Changed, p.at, "at 0%% the canary may get too few requests for a verdict on its metrics, so the phase preview has a manual gate")
	case unserved:
		t.note(Changed, p.at, "at 0%% the canary may get too few requests for a verdict on its metrics. The phase preview then waits for a person")
	}
	switch {
	case p.manual || p.lostCheck:
		if written.Gate = "manual"; p.wait > 0 {
			t.note(Changed, p.at, "%s now waits for a person instead of waiting %s. Let that time pass before you advance", written.Name, duration(p.wait))
		}
	case p.wait >= time.Second:
		written.Gate = string(duration(p.wait))
	case written.Analysis == nil && len(p.verify) == 0:
		written.Gate = "automatic"
	}
	return written
}

func (t *timeline) warn(at *document.Value) {
	spec := t.canary.Spec
	if spec.RequireApproval || slices.ContainsFunc(t.phases, func(p *phase) bool { return p.manual || p.lostCheck }) {
		t.note(Changed, at, "a rollout that waits for a person is rolled back after gateDeadline, which is 7 days by default")
	}
	switch {
	case len(t.phases) == 0:
		t.note(Check, at, "has no step with a share of the traffic, so each change goes straight to stable, as a rolling update. Add phases before stable")
		return
	case !slices.ContainsFunc(t.phases, func(p *phase) bool { return len(p.uses) > 0 }):
		t.note(Check, at, "no metrics judge this Canary. Add some, such as analysis: {templates: [http]}")
	}
	t.note(Changed, at, "a return to one of the last three stable revisions skips these phases and their checks")
	if spec.Traffic == nil && spec.Overprovision == nil && t.current(at).percent > 50 {
		t.note(Check, at, "with no router, a phase above 50%% needs more canary pods than the Deployment has. `haldane plan` shows how many")
	}
}

// simplify says once what all phases share, and lists bare percentages where the phases have no rules of their own.
func simplify(spec *v1alpha1.CanarySpec) {
	phases := spec.Phases[:len(spec.Phases)-1]
	if len(phases) == 0 {
		return
	}
	common := phases[len(phases)-1].Analysis
	differs := func(p v1alpha1.Phase) bool { return !sameAnalysis(p.Analysis, common) }
	// Only a preview may differ: elsewhere, each phase reads better with its own.
	if common == nil || slices.ContainsFunc(phases, func(p v1alpha1.Phase) bool { return p.Percent != "0" && differs(p) }) {
		return
	}
	spec.Analysis = &v1alpha1.Analysis{Templates: common.Templates, Args: common.Args}
	plain := len(spec.Jobs) == 0
	for i, p := range phases {
		switch plain = plain && p.Percent != "0" && p.Gate == "" && !differs(p); {
		case !differs(p):
			phases[i].Analysis = nil
		case p.Analysis == nil:
			phases[i].Analysis = &v1alpha1.PhaseAnalysis{Templates: []string{}}
		}
	}
	if plain {
		for _, p := range phases {
			spec.Percentages = append(spec.Percentages, p.Percent)
		}
		spec.Phases = nil
	}
}
