package convert

import (
	"math"
	"time"

	"github.com/haldane-dev/haldane/config/document"
)

// argoTimeline turns a Rollout's strategy into phases.
type argoTimeline struct {
	timeline
	// settled marks the arguments that were passed on, or reported.
	settled map[*document.Value]bool
	linked  []*object
}

func (t *argoTimeline) readCanary(canary *document.Value) {
	whole := 100
	if most := canary.Get("trafficRouting", "maxTrafficWeight"); most.Exists() {
		whole = most.Int(1, math.MaxInt32)
	}
	rise := func(at *document.Value) {
		if at.Exists() {
			t.rise(math.Round(1e4*float64(at.Int(0, whole))/float64(whole))/100, at)
		}
	}
	background := canary.Get("analysis")
	start, from := background.Get("startingStep").Int(0, math.MaxInt32), 0.0
	for i, step := range canary.Get("steps").Items() {
		rise(step.Get("setWeight"))
		t.readExperiment(step.Get("experiment"), rise)
		t.readPause(step)
		t.readPreview(step)
		if analysis := step.Get("analysis"); analysis.Exists() {
			t.readAnalysisStep(analysis)
		}
		if plugin := step.Get("plugin"); plugin.Exists() {
			t.current(plugin).lostCheck = true
			t.lose(plugin, "Haldane runs no step plugins. Write this step as a job")
		}
		if len(step.Unread()) > 0 {
			t.current(step).lostCheck = true
		}
		if i <= start && len(t.phases) > 0 {
			from = t.current(step).percent
		}
	}
	if !background.Exists() {
		return
	}
	checks := t.readAnalysis(background)
	for _, p := range t.serving(background) {
		if p.percent < from {
			continue
		}
		if p.absorb(checks); len(checks.uses)+len(checks.verify) > 0 {
			t.note(Changed, background, "no longer runs in the background. Each phase waits for its result and then starts its pause, so the rollout takes longer")
		}
	}
}

// readAnalysisStep keeps a job that follows a manual pause from running before a person has said so.
func (t *argoTimeline) readAnalysisStep(analysis *document.Value) {
	p, checks := t.current(analysis), t.readAnalysis(analysis)
	switch {
	case p.manual && len(checks.verify) > 0:
		t.afterGate, checks.verify = appendOnce(t.afterGate, checks.verify...), nil
		t.note(Changed, analysis, "follows a manual pause, so its jobs run once the gate is open, as the next phase's predeploy")
	case p.manual || p.wait > 0:
		t.note(Changed, analysis, "now runs at the start of its phase. The pause that came before it now comes after it")
	}
	p.absorb(checks)
}

func (t *argoTimeline) readPause(step *document.Value) {
	pause := step.Get("pause")
	if !pause.Exists() {
		return
	}
	p, length := t.current(pause), pause.Get("duration")
	if length.Exists() {
		t.addWait(p, length)
		return
	}
	if p.manual {
		t.note(Changed, pause, "this phase already waits for a person, so one `haldane advance` now ends both pauses")
	}
	p.manual = true
}

// addWait makes a phase last longer.
func (t *argoTimeline) addWait(p *phase, length *document.Value) {
	wait, ok := parseDuration(length.Text())
	if p.wait = min(p.wait+wait, 365*24*time.Hour); !ok {
		p.lostCheck = true
		t.lose(length, "is not a duration such as 30s or 5m")
	}
}

func (t *argoTimeline) readExperiment(experiment *document.Value, rise func(*document.Value)) {
	if !experiment.Exists() {
		return
	}
	for _, template := range experiment.Get("templates").Items() {
		if template.Get("specRef").Text() == "canary" {
			rise(template.Get("weight"))
		}
		skip(template, "name", "weight")
		t.loseEach(template, "Haldane chooses the size, the labels and the Services of the canary and the control", "replicas", "metadata", "selector", "service")
	}
	p := t.current(experiment)
	p.needsPods = true
	if length := experiment.Get("duration"); length.Exists() {
		t.addWait(p, length)
	}
	for _, analysis := range experiment.Get("analyses").Items() {
		skip(analysis, "name", "requiredForCompletion")
		p.absorb(t.readAnalysis(analysis))
	}
	if !experiment.Get("duration").Exists() && len(experiment.Get("analyses").Items()) == 0 {
		p.manual = true // such an experiment runs until a person ends it
	}
	t.readRunSettings(experiment)
	t.waiveEach(experiment, "the canary and the control stay for the next phase", "scaleDownDelaySeconds")
	t.note(Changed, experiment, "is no longer a separate step. Each phase up to controlUpTo has a control, which replaces the experiment's baseline")
}

// readPreview reads the steps that run the new version, or send it requests, apart from its weight.
func (t *argoTimeline) readPreview(step *document.Value) {
	scale, header, mirror := step.Get("setCanaryScale"), step.Get("setHeaderRoute"), step.Get("setMirrorRoute")
	if !scale.Exists() && !header.Exists() && !mirror.Exists() {
		return
	}
	p := t.current(step)
	p.needsPods = true
	t.lose(scale, "the phase's percentage sets the number of canary pods")
	switch rules := header.Get("match").Items(); {
	case len(rules) == 0:
		header.Skip() // the step only removes the route, as the end of the phase does
	case p.percent == 0 && len(rules) == 1 && t.setHeader(rules[0].Get("headerName").Text(), rules[0].Get("headerValue", "exact").Text()):
		header.Get("name").Skip()
		t.note(Changed, header, "applies only in the phase at 0%%")
	default:
		t.lose(header, "this rule no longer sends requests to the canary. Haldane supports only one exact header, in the phase at 0%%, with a router that can match it")
	}
	switch rules := mirror.Get("match").Items(); {
	case len(rules) == 0:
		mirror.Skip()
	case p.percent == 0 && len(rules) == 1 && matchesAll(rules[0]) && t.setMirror(mirror, mirror.Get("percentage")):
		mirror.Skip()
	default:
		t.lose(mirror, "no request is copied: Haldane can mirror only requests of every method and path, in the phase at 0%%. Set traffic.mirror if that is safe")
	}
}

func matchesAll(rule *document.Value) bool {
	return len(rule.Fields()) == 1 && rule.Get("path", "prefix").Text() == "/"
}

func (t *argoTimeline) readBlueGreen(strategy *document.Value) {
	t.blueGreen, t.traffic().Switch = true, true
	if preview := strategy.Get("previewService"); preview.Text() == t.groupService("canary") {
		t.moving(Changed, preview, "Haldane creates a Service with this name while a canary runs. Delete yours")
	} else if preview.Exists() {
		t.traffic().PreviewService = readName(preview)
		t.moving(Check, preview, hashAdvice)
	}
	p := t.current(strategy)
	if automatic, delay := strategy.Get("autoPromotionEnabled"), strategy.Get("autoPromotionSeconds"); automatic.Exists() && !automatic.Bool() {
		p.manual = true
		t.waive(delay, "has no effect in Argo either, because autoPromotionEnabled is false")
	} else {
		p.wait = time.Duration(delay.Int(0, math.MaxInt32)) * time.Second
	}
	p.absorb(t.readAnalysis(strategy.Get("prePromotionAnalysis")))

	after := strategy.Get("postPromotionAnalysis")
	checks := t.readAnalysis(after)
	if t.stable.verify, checks.verify = checks.verify, nil; len(t.stable.verify) > 0 {
		t.note(Changed, after, "its jobs run after the Deployment is updated. If one fails, the last stable revision is restored by a rolling update")
	}
	if len(checks.uses) > 0 {
		checks.lostCheck = true
		t.note(Lost, after, "no metrics are judged after the switch, so these are judged before it. To judge real traffic, name a router and add a phase above 0%%")
	}
	p.absorb(checks)
	t.setDrainDelay(strategy.Get("scaleDownDelaySeconds"))
	t.loseEach(strategy, "the phase sets the number of canary pods. It grows to the Deployment's replicas before the switch", "previewReplicaCount")
}

// setDrainDelay keeps the old pods for as long after their traffic has gone as Argo did.
func (t *argoTimeline) setDrainDelay(at *document.Value) {
	const argoDefault, longest = 30 * time.Second, 30 * time.Minute
	delay := argoDefault
	if at.Exists() {
		delay = time.Duration(at.Int(0, math.MaxInt32)) * time.Second
	}
	if delay > longest {
		t.note(Changed, at, "becomes traffic.drainDelay, which is at most 30m")
	}
	t.traffic().DrainDelay = duration(min(delay, longest))
}
