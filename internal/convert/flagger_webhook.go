package convert

import (
	"cmp"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const notifyAdvice = "Haldane sends its own notifications, which its admin sets up for the whole daemon"

var (
	// testerGate is a gate of Flagger's load tester, which a person opens.
	testerGate = regexp.MustCompile(`/gate/(check|approve|halt)$`)
	// opaqueSegment is a part of a path that may be a token.
	opaqueSegment = regexp.MustCompile(`[A-Za-z0-9]{20}`)
)

// readWebhook puts a webhook where Flagger called it: as a manual gate if a person answered it, and else as a job.
func (t *flaggerTimeline) readWebhook(hook *document.Value) {
	kind := cmp.Or(hook.Get("type").Text(), "rollout")
	serving := t.serving(t.analysis)
	last := serving[len(serving)-1]
	switch kind {
	case "confirm-rollout":
		gate := t.readGate(hook, "before the rollout starts")
		t.canary.Spec.RequireApproval = t.canary.Spec.RequireApproval || gate.manual || gate.lostCheck
		t.phases[0].predeploy = append(t.phases[0].predeploy, gate.postdeploy...)
	case "pre-rollout":
		when := "before the canary gets a share of the traffic"
		if !t.routed() && !t.blueGreen {
			when = "in the first phase"
		}
		t.preview(hook).absorb(t.readCall(hook, when))
	case "rollout":
		checks := t.readCall(hook, "once in each phase, and no longer at every interval")
		if t.iterations > 1 && !startsLoad(hook) {
			checks.lostCheck = true
			t.note(Lost, hook, "had to pass in each of %d iterations, and is now called only once", t.iterations)
		}
		for _, p := range serving {
			p.absorb(checks)
		}
	case "confirm-traffic-increase":
		gate := t.readGate(hook, "before each weight, and before the promotion")
		if !t.blueGreen && !t.mirrored() {
			serving = append([]*phase{t.beforeTraffic(hook)}, serving...)
		}
		for _, p := range serving {
			p.absorb(gate)
		}
	case "confirm-promotion":
		last.absorb(t.readGate(hook, "before the promotion"))
	case "post-rollout":
		if job, ok := t.webhookJob(hook, "Succeeded"); ok {
			job.OnFailure = "hold"
			t.stable.postdeploy = append(t.stable.postdeploy, t.addWebhook(hook, job, "after a promotion, but not after a rollback. If it fails, the rollout waits for a person")...)
		}
	case "rollback":
		if strings.HasSuffix(urlPath(hook.Get("url")), "/rollback/check") {
			t.lose(hook, "is not called: to roll a canary back by hand, use `haldane abort`")
		} else {
			t.loseInEach(serving, hook, "Haldane does not ask a webhook whether to roll back. Make that system run `haldane abort`")
		}
	case "event":
		t.lose(hook, "is not called: %s", notifyAdvice)
	default:
		t.loseInEach(serving, hook, "its type is not one that Flagger is known to have")
	}
}

func (t *flaggerTimeline) loseInEach(phases []*phase, hook *document.Value, why string) {
	t.lose(hook, "%s", why)
	for _, p := range phases {
		p.lostCheck = true
	}
}

// beforeTraffic returns the phase at 0%, which it makes if there is none.
func (t *flaggerTimeline) beforeTraffic(at *document.Value) *phase {
	if t.phases[0].percent > 0 {
		t.phases = slices.Insert(t.phases, 0, &phase{at: at})
	}
	return t.phases[0]
}

func (t *flaggerTimeline) preview(at *document.Value) *phase {
	p := t.beforeTraffic(at)
	if p.needsPods = true; t.mirrored() || t.blueGreen && (t.traffic().Header != nil || t.traffic().Cookie != nil) {
		t.note(Changed, at, "runs in the phase at 0%%, where the canary already gets the matched or mirrored requests")
	}
	return p
}

// readGate reads a webhook at which Flagger waits until the answer is yes.
func (t *flaggerTimeline) readGate(hook *document.Value, when string) *phase {
	if called := urlPath(hook.Get("url")); testerGate.MatchString(called) {
		hook.Skip()
		t.note(Changed, hook, "is not called, and becomes a manual gate %s. `haldane advance` opens it, for one rollout", when)
		if strings.HasSuffix(called, "/approve") {
			t.note(Check, hook, "the load tester always approves at this address. If nobody ever changes that to close the gate, remove the gate")
		}
		return &phase{manual: true}
	}
	job, ok := t.webhookJob(hook, "Progressing")
	job.OnFailure = "hold"
	if !ok {
		return &phase{lostCheck: true}
	}
	return &phase{postdeploy: t.addWebhook(hook, job, when+". It is not polled. If it refuses, the rollout waits for `haldane job retry`")}
}

// startsLoad tells a command for which the load tester answers at once, and never reports how it ended.
func startsLoad(hook *document.Value) bool {
	return hook.Get("metadata", "cmd").Exists() && cmp.Or(hook.Get("metadata", "type").Text(), "cmd") == "cmd"
}

// readCall reads a webhook that tests the canary, or that starts load on it.
func (t *flaggerTimeline) readCall(hook *document.Value, when string) *phase {
	job, ok := t.webhookJob(hook, "Progressing")
	if !ok {
		return &phase{lostCheck: !startsLoad(hook)}
	}
	checks := &phase{verify: t.addWebhook(hook, job, when+". One failure rolls the canary back")}
	if !startsLoad(hook) {
		return checks
	}
	t.note(Check, hook, "only starts a command, whose result is not checked. If the app has little other traffic, make the command last for a whole phase")
	twin := job
	body := t.payload(hook, "Progressing")
	body["metadata"] = mapText(body["metadata"], func(text string) string {
		return replaceHost(text, t.groupService("canary"), t.groupService("control"))
	})
	twin.Name, twin.Body = job.Name+"-control", raw(body)
	if !reflect.DeepEqual(twin.Body, job.Body) && t.controlled && cmp.Or(hook.Get("type").Text(), "rollout") == "rollout" {
		checks.verify = append(checks.verify, t.addJob(hook, twin)...)
		t.note(Changed, hook, "a second job sends the same load to the control, with which the canary is compared")
	}
	return checks
}

// payload is what Flagger posts, with Haldane's Services in place of Flagger's. Haldane adds the namespace itself.
func (t *flaggerTimeline) payload(hook *document.Value, phase string) map[string]any {
	body, metadata := map[string]any{"name": t.name, "phase": phase}, map[string]any{}
	main := t.groupService("main")
	if phase == "Succeeded" {
		main = t.service()
	}
	for _, field := range hook.Get("metadata").Fields() {
		text := replaceHost(field.Text(), t.service()+"-canary", t.groupService("canary"))
		metadata[field.Key()], body["metadata"] = replaceHost(text, t.service()+"-primary", main), metadata
	}
	return body
}

// webhookJob returns a job that makes Flagger's call. It reports a webhook that holds a secret as lost.
func (t *flaggerTimeline) webhookJob(hook *document.Value, phase string) (job v1alpha1.Job, ok bool) {
	const flaggerTimeout, loadTimeout = 10 * time.Second, 30 * time.Second
	text := hook.Get("url").Text()
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || unrenderedPattern.MatchString(text) {
		t.lose(hook, "the webhook %.63q is not called, because its url is not an http or https address", hook.Get("name").Text())
		return job, false
	}
	if address.User != nil || address.RawQuery != "" || opaqueSegment.MatchString(address.Path) || slices.ContainsFunc(hook.Get("metadata").Fields(), t.holdsSecret) {
		t.lose(hook, "the webhook %.63q is not called, because it may hold a secret. Write it as a job whose pod reads a Secret", hook.Get("name").Text())
		return job, false
	}
	timeout, _ := parseDuration(hook.Get("timeout").Text())
	// Flagger's timeout is for one request. A job's covers all of its run.
	timeout = max(min(cmp.Or(timeout, flaggerTimeout), 24*time.Hour)*time.Duration(1+hook.Get("retries").Int(0, 1000)), time.Second)
	if startsLoad(hook) {
		timeout = max(timeout, loadTimeout) // a slow answer says nothing of the canary
	}
	skip(hook, "muteAlert")
	if insecure := hook.Get("disableTLS"); insecure.Bool() {
		t.note(Check, insecure, "Haldane always checks a webhook's certificate, so the job fails unless the daemon trusts it")
	}
	if !strings.Contains(address.Hostname(), ".") {
		t.note(Check, hook.Get("url"), "this name is now looked up from Haldane's namespace. Add the Service's own namespace to it")
	}
	t.note(Check, t.analysis.Get("webhooks"), "the Canary is blocked until the daemon's admin allows its webhooks, with --allow-job-url=%s://%s", address.Scheme, address.Host)
	return v1alpha1.Job{Name: hook.Get("name").Text(), Webhook: text, Body: raw(t.payload(hook, phase)), Timeout: duration(timeout)}, true
}

func (t *flaggerTimeline) addWebhook(hook *document.Value, job v1alpha1.Job, when string) []string {
	t.note(Changed, hook, "becomes a job that posts Flagger's fields, but no checksum, within %s. It runs %s", job.Timeout, when)
	added := t.addJob(hook, job)
	if added == nil {
		t.requireApproval(hook, "this webhook could not be converted")
		t.lostCheck = true
	}
	return added
}

// holdsSecret lets pass the cookie by which an A/B test's load reaches the canary.
func (t *flaggerTimeline) holdsSecret(field *document.Value) bool {
	text := field.Text()
	if with := t.canary.Spec.Traffic; with != nil && with.Cookie != nil {
		text = strings.ReplaceAll(text, ": "+with.Cookie.Name+"="+with.Cookie.Value, "=$")
	}
	return namesSecret(field.Key()) || redact(text) != text
}
