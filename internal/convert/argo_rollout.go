package convert

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
)

const (
	hashAdvice    = "Argo added rollouts-pod-template-hash to this Service's selector. Remove it in the cluster"
	historyAdvice = "Haldane creates no AnalysisRuns. It keeps its evidence in its own Rollout objects"
)

func convertRollout(o *object) {
	spec := o.root.Get("spec")
	if !o.newCanary(o.deploymentName(spec.Get("workloadRef"))) {
		return
	}
	strategy := spec.Get("strategy")
	canary, blueGreen := strategy.Get("canary"), strategy.Get("blueGreen")
	t := &argoTimeline{timeline: timeline{object: o}, settled: map[*document.Value]bool{}}
	if o.makeDeployment(spec, canary); blueGreen.Exists() {
		o.readService(blueGreen.Get("activeService"))
		t.readBlueGreen(blueGreen)
		o.loseEach(blueGreen, "applies only to Argo's restarts. The Deployment's own strategy now limits those", "maxUnavailable")
	} else {
		o.readService(canary.Get("stableService"))
		o.readArgoRouting(canary.Get("trafficRouting"))
		t.readCanary(canary)
		t.readNginxAnnotations(canary.Get("trafficRouting", "nginx"))
		t.readCanarySettings(canary)
	}
	if !canary.Exists() && !blueGreen.Exists() {
		o.requireApproval(strategy, "the Rollout has neither canary nor blueGreen here, and its steps may be indented wrongly")
	}
	o.readSettings(spec, cmp.Or(written(blueGreen), canary))
	o.reconcile(t.linked)
	t.finish(strategy)
}

func (t *argoTimeline) readCanarySettings(canary *document.Value) {
	if own := canary.Get("canaryService"); own.Exists() {
		own.Skip()
		t.moving(Lost, own, "Haldane creates its own Services, such as %s. Delete this one", t.groupService("canary"))
	}
	if stable := canary.Get("stableService"); stable.Exists() && !t.routed() {
		t.note(Changed, stable, "Argo kept the canary out of this Service. With no router, every Service that selects the app's pods now reaches the canary too")
	}
	if stable := canary.Get("stableService"); !stable.Exists() && t.routed() {
		t.moving(Check, stable, "is not set, so Haldane assumes that the app's Service is named %s. If it has another name, set spec.service", t.service())
	}
	if delay := canary.Get("scaleDownDelaySeconds"); delay.Exists() && t.routed() {
		t.setDrainDelay(delay)
	} else {
		t.waive(delay, "applies only with a router")
	}
	if scales := canary.Get("dynamicStableScale"); scales.Bool() {
		t.waive(scales, "the Deployment keeps all of its pods while the canary runs")
	}
	t.waiveEach(canary, "Haldane sizes the canary by its percentage, and waits until all of its pods are ready", "minPodsPerReplicaSet", "replicaProgressThreshold")
	if pingPong := canary.Get("pingPong"); pingPong.Exists() {
		t.lose(pingPong, "Haldane needs a single Service, which your route points to. Set it in spec.service")
	}
}

// readSettings reports the fields of either strategy that stop no release.
func (o *object) readSettings(spec, strategy *document.Value) {
	for _, key := range []string{"canaryMetadata", "stableMetadata", "previewMetadata", "activeMetadata"} {
		metadata := strategy.Get(key)
		o.lose(metadata, "is not applied. The canary's pods get the label haldane.dev/group=canary instead, and the stable pods keep the pod template's labels")
		if o.podsRead(metadata) {
			o.requireApproval(metadata, "the pods read these values through the downward API, and may behave differently without them")
		}
	}
	o.loseEach(strategy, "the new version's pods may share a node with the old one's, unless the pod template forbids it", "antiAffinity")
	o.waiveEach(strategy, "Haldane removes pods once their traffic has drained", "abortScaleDownDelaySeconds", "scaleDownDelayRevisionLimit")
	o.loseEach(spec, "a return to any of the last three stable revisions needs no canary", "rollbackWindow")
	o.loseEach(spec, historyAdvice, "analysis")
	o.waiveEach(spec, "is not kept: restart the pods with `kubectl rollout restart`", "restartAt")
	if abort := spec.Get("progressDeadlineAbort"); !abort.Bool() {
		o.note(Changed, abort, "a canary whose pods are not ready by the progress deadline is always rolled back")
	}
	if paused := spec.Get("paused"); paused.Bool() {
		o.requireApproval(paused, "the Rollout is paused")
	}
}

// podsRead tells whether the pod template gives its containers any of these labels or annotations.
func (o *object) podsRead(metadata *document.Value) (found bool) {
	mapText(o.peek("spec.template.spec"), func(text string) string {
		for _, kind := range []string{"labels", "annotations"} {
			if path := "metadata." + kind; strings.HasPrefix(text, path) {
				found = found || slices.ContainsFunc(metadata.Get(kind).Fields(), func(field *document.Value) bool {
					return text == path || text == path+"['"+field.Key()+"']"
				})
			}
		}
		return text
	})
	return found
}

// written returns nil for a field that was not.
func written(at *document.Value) *document.Value {
	if !at.Exists() {
		return nil
	}
	return at
}

func (o *object) deploymentName(ref *document.Value) string {
	if !ref.Exists() {
		return o.name
	}
	skip(ref, "apiVersion", "scaleDown")
	if cmp.Or(ref.Get("kind").Text(), "Deployment") != "Deployment" {
		o.note(Check, ref, "Haldane manages only Deployments. Create one with this name")
	} else {
		o.moving(Check, ref, "this Deployment now runs the app. Set its replicas to the Rollout's value")
	}
	return readName(ref.Get("name"))
}

// makeDeployment gives the Rollout's pods a Deployment.
func (o *object) makeDeployment(spec, canary *document.Value) {
	if !spec.Get("template").Exists() || spec.Get("workloadRef").Exists() {
		if !spec.Get("workloadRef").Exists() {
			o.note(Check, spec.Get("template"), "is missing, so no Deployment is written. If this file is a patch, convert the rendered Rollout instead")
		}
		o.setProgressDeadline(spec.Get("progressDeadlineSeconds"))
		o.loseEach(spec, "belongs in the Deployment", "replicas", "selector", "minReadySeconds", "revisionHistoryLimit")
		o.loseEach(canary, "belongs in the Deployment's strategy", "maxSurge", "maxUnavailable")
		return
	}
	made := map[string]any{"template": o.withoutSecrets(spec.Get("template"))}
	if selector := spec.Get("selector"); selector.Exists() {
		made["selector"] = selector.Plain()
	} else {
		o.note(Check, selector, "is missing, and a Deployment needs one")
	}
	for _, key := range []string{"replicas", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"} {
		if field := spec.Get(key); field.Exists() {
			made[key] = field.Int(0, math.MaxInt32)
		}
	}
	if made["revisionHistoryLimit"] == 0 {
		made["revisionHistoryLimit"] = 1
		o.note(Changed, spec.Get("revisionHistoryLimit"), "becomes 1, because Haldane needs the approved ReplicaSet")
	}
	update := map[string]any{}
	for _, key := range []string{"maxSurge", "maxUnavailable"} {
		if field := canary.Get(key); field.Exists() {
			update[key], made["strategy"] = field.Plain(), map[string]any{"rollingUpdate": update}
		}
	}
	o.deployment = map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": o.meta("Deployment", o.name), "spec": made}
	o.moving(Changed, o.root, "becomes a Deployment and a Canary. To move a live app, use `haldane migrate`")
}

func (o *object) readService(at *document.Value) {
	if o.setService(at); at.Exists() {
		o.moving(Check, at, hashAdvice)
	}
}
