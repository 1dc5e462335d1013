package convert

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/document"
)

const maxIterations = 10_000

// flaggerTimeline turns a Flagger Canary's analysis into phases.
type flaggerTimeline struct {
	timeline
	spec, analysis *document.Value
	// length is how long Flagger stays at one weight.
	length time.Duration
	// iterations is how many times Flagger checks a canary whose weight does not rise.
	iterations int
	// controlled says that the app's own metrics are compared with a control's.
	controlled bool
}

func convertFlaggerCanary(o *object) {
	spec := o.root.Get("spec")
	target := spec.Get("targetRef")
	target.Get("apiVersion").Skip()
	if kind := target.Get("kind").Text(); cmp.Or(kind, "Deployment") != "Deployment" {
		o.lose(o.root, "its target is a %.40s, and Haldane manages only Deployments", kind)
		return
	}
	if !o.newCanary(readName(target.Get("name"))) {
		return
	}
	o.moving(Check, target, "Flagger scales this Deployment to zero, and serves traffic from a copy. To move a live app, use `haldane migrate`")
	o.setProgressDeadline(spec.Get("progressDeadlineSeconds"))
	t := &flaggerTimeline{timeline: timeline{object: o}, spec: spec, analysis: cmp.Or(written(spec.Get("analysis")), written(spec.Get("canaryAnalysis")), spec.Get("analysis"))}
	t.readService()
	t.readStrategy()
	hooks := t.analysis.Get("webhooks").Items()
	own := o.readHaldaneHooks(hooks)
	t.readMetrics(own)
	for _, hook := range hooks {
		if len(own) > 0 && callsHaldane(hook) {
			hook.Skip()
		} else {
			t.readWebhook(hook)
		}
	}
	t.readSettings()
	t.finish(t.analysis)
}

func (t *flaggerTimeline) readSettings() {
	for key, why := range map[string]string{
		"autoscalerRef":    "is not needed: the autoscaler stays on the Deployment, and Haldane follows it",
		"revertOnDeletion": "is not needed: deleting a Canary leaves the Deployment serving",
	} {
		if at := t.spec.Get(key); at.Exists() {
			at.Skip()
			t.moving(Lost, at, "%s", why)
		}
	}
	t.note(Changed, t.spec.Get("targetRef"), "Flagger also ran a canary when only a ConfigMap or a Secret changed. A changed Secret, and a ConfigMap that is mounted as a folder, "+
		"now reach the stable pods with no canary. To get a canary, give the new content a new name")
	t.loseEach(t.spec, addressAdvice, "metricsServer")
	t.waiveEach(t.analysis, countAdvice, "threshold")
	t.waiveEach(t.analysis, "Haldane waits until all of the canary's pods are ready", "primaryReadyThreshold", "canaryReadyThreshold")
	t.waiveEach(t.analysis, "the stable phase is the Deployment's own rolling update", "stepWeightPromotion")
	t.loseEach(t.analysis, notifyAdvice, "alerts")
	if skipped := t.spec.Get("skipAnalysis"); skipped.Bool() {
		t.waive(skipped, "each new version now goes through the phases. To skip them once, use `haldane promote`")
	}
	if suspended := t.spec.Get("suspend"); suspended.Bool() {
		t.requireApproval(suspended, "the Canary is suspended")
	}
}

// readStrategy follows Flagger's own choice: iterations, which the provider kubernetes always has, mean that no weight is shifted.
func (t *flaggerTimeline) readStrategy() {
	const kubernetesIterations, leastInterval = 10, 10 * time.Second
	analysis, mirror := t.analysis, t.analysis.Get("mirror")
	interval, _ := parseDuration(analysis.Get("interval").Text())
	t.length = min(max(cmp.Or(interval, time.Minute), leastInterval), 24*time.Hour)
	iterations := analysis.Get("iterations").Int(0, maxIterations)
	if t.spec.Get("provider").Text() == "kubernetes" {
		iterations = cmp.Or(iterations, kubernetesIterations)
	}
	if mirror.Bool() && t.setMirror(mirror, analysis.Get("mirrorWeight")) {
		t.current(mirror).needsPods = true
	} else if analysis.Get("mirrorWeight").Skip(); mirror.Bool() {
		t.lose(mirror, "no request is copied, because the Canary has no router that supports mirroring")
	}
	if affinity := analysis.Get("sessionAffinity"); affinity.Exists() {
		t.setSticky(affinity, affinity.Get("cookieName").Text())
	}
	rules := analysis.Get("match").Items()
	// With a match, Flagger sends the canary only requests that have it, even where it shifts weights.
	if iterations == 0 && len(rules) == 0 {
		t.readWeights()
		return
	}
	t.blueGreen = true
	t.current(analysis)
	for _, rule := range rules {
		t.readMatch(rule)
	}
	if iterations == 0 {
		iterations = len(t.weights())
	}
	t.iterations = iterations
	if t.length *= time.Duration(max(1, iterations)); len(rules) == 0 || !t.routed() {
		t.traffic().Switch = true
	}
	t.waiveEach(analysis, "is not used: with iterations or a match, the canary gets no share of all requests", "stepWeight", "stepWeights", "maxWeight")
}

type weight struct {
	percent int
	at      *document.Value
}

// weights lists Flagger's steps. Where both are given, it steps by stepWeight up to the last of stepWeights.
func (t *flaggerTimeline) weights() (weights []weight) {
	step, most := t.analysis.Get("stepWeight"), cmp.Or(t.analysis.Get("maxWeight").Int(0, 100), 100)
	for _, item := range t.analysis.Get("stepWeights").Items() {
		most = item.Int(0, 100)
		weights = append(weights, weight{most, item})
	}
	by := step.Int(0, 100)
	if by == 0 {
		return weights
	}
	weights = nil
	for percent := by; percent < most+by; percent += by {
		weights = append(weights, weight{min(percent, most), step})
	}
	if most%by != 0 && most < 100 {
		t.note(Changed, step, "Flagger's last step went past %d%%. The last phase stays at %[1]d%%", most)
	}
	return weights
}

func (t *flaggerTimeline) readWeights() {
	for _, w := range t.weights() {
		t.rise(float64(w.percent), w.at)
	}
	if t.analysis.Exists() {
		t.serving(t.analysis)
	}
}

// readMetrics has every phase with traffic judged. Where no converted template sets its length, it waits as long as Flagger did.
func (t *flaggerTimeline) readMetrics(uses []use) {
	if !t.analysis.Exists() {
		return
	}
	b := &flaggerBuilder{templateBuilder: templateBuilder{object: t.object, minDuration: t.length}, provider: cmp.Or(t.spec.Get("provider").Text(), t.impliedProvider(t.spec.Get("service")))}
	for _, metric := range t.analysis.Get("metrics").Items() {
		b.addMetric(metric)
	}
	checks := &phase{wait: t.length, lostCheck: t.lostCheck}
	if t.template = b.finish(templateKind, t.name); t.template != nil {
		checks.uses, checks.wait = []use{useOf(t.template)}, 0
	}
	if len(b.routerUses) > 0 {
		checks.wait = 0
	}
	checks.uses = slices.Concat(checks.uses, b.timedRouterUses(), uses, b.outside)
	t.controlled = t.template != nil && !slices.ContainsFunc(b.routerUses, func(u use) bool { return u.name == nginxTemplate })
	for _, p := range t.serving(t.analysis) {
		p.absorb(checks)
	}
}
