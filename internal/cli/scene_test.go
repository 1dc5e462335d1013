package cli

import (
	"encoding/json"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// second is a time, counted from the start of the release.
func second(n int) metav1.Time {
	return metav1.NewTime(time.Date(2025, time.March, 4, 12, 0, n, 0, time.UTC))
}

// scene is the shop as the cluster holds it at one time. What does not exist is nil.
type scene struct {
	now        time.Time
	deployment *appsv1.Deployment
	canary     *v1alpha1.Canary
	rollout    *v1alpha1.Rollout
}

// then returns a later scene, and leaves this one as it is.
func (s scene) then(at int, changes ...func(*scene)) scene {
	next := scene{second(at).Time, s.deployment.DeepCopy(), s.canary.DeepCopy(), s.rollout.DeepCopy()}
	for _, change := range changes {
		change(&next)
	}
	return next
}

func (s scene) template() workload.Template {
	raw, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(s.deployment)
	return workload.TemplateOf(raw)
}

// installed has just been applied, and the daemon has not seen it.
func installed() scene {
	meta := metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "first", Generation: 1}
	return scene{
		deployment: &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(6))}},
		canary: &v1alpha1.Canary{ObjectMeta: meta, Spec: v1alpha1.CanarySpec{
			Deployment: "shop", Percentages: []v1alpha1.Number{"20", "50"}, Analysis: &v1alpha1.Analysis{Templates: []string{"http"}},
		}},
	}.then(0, apply("v1"))
}

func atRest() scene { return installed().then(0, approve, pods(6, 6), settle) }

func judging() scene {
	return atRest().then(0, apply("v2"), begin).then(20, serve(0), found(0, judge.Undecided))
}

func rolledBack() scene {
	return judging().then(90, found(0, judge.Fail), rollBack("AnalysisFailed", errorsResult(judge.Fail).Summary))
}

func apply(tag string) func(*scene) {
	return func(s *scene) {
		s.deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "shop", Image: "example.com/shop:" + tag}}
	}
}

func pods(updated, available int32) func(*scene) {
	return func(s *scene) {
		s.deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 6, UpdatedReplicas: updated, AvailableReplicas: available}
	}
}

func approve(s *scene) {
	approval, _ := hold.ReadApproval(s.deployment.UID, s.deployment.Annotations)
	approval.UID = s.deployment.UID
	if len(approval.History) == 0 {
		approval.History = []hold.Entry{{Name: s.template().Name()}}
	}
	approval.Approve(s.template())
	s.deployment.Labels = map[string]string{hold.Label: hold.Managed}
	s.deployment.Annotations = map[string]string{hold.Approved: s.template().Name(), hold.ApprovalKey: approval.String()}
}

func orphan(s *scene) {
	s.canary = nil
	s.deployment.Annotations[hold.State] = string(status.StateOrphaned)
	s.deployment.Annotations[hold.Message] = "its Canary was deleted, and its revision stays held"
}

// reports writes the Canary's status, as the daemon does once it has seen the present template.
func reports(state v1alpha1.CanaryState, reason, message string) func(*scene) {
	return func(s *scene) {
		status := v1alpha1.CanaryStatus{ObservedGeneration: s.canary.Generation, State: state, Reason: reason, Message: message}
		if s.deployment != nil {
			status.ObservedTemplate = s.template().Hash()
			status.Revision, status.Approved = s.template().Name(), s.deployment.Annotations[hold.Approved]
		}
		if status.Revision != status.Approved {
			status.UndoTo = status.Approved
		}
		if s.rollout != nil {
			status.Rollout = s.rollout.Name
		}
		if s.rollout != nil && state != v1alpha1.StateStable {
			status.Phase = s.rollout.Status.Phase
		}
		s.canary.Status = status
	}
}

func settle(s *scene) {
	reports(v1alpha1.StateStable, "Approved", "revision "+s.template().Name()+" is approved")(s)
}

func waits(stage rollout.Stage, reason, message string) func(*scene) {
	return func(s *scene) {
		s.rollout.Status.Stage = string(stage)
		s.rollout.Status.Wait = &v1alpha1.Wait{
			Cause: v1alpha1.Cause{Reason: reason, Message: message}, Since: metav1.NewTime(s.now), Deadline: metav1.NewTime(s.now.Add(10 * time.Minute)),
		}
		reports(v1alpha1.StateProgressing, reason, message)(s)
	}
}

func begin(s *scene) {
	now := metav1.NewTime(s.now)
	s.rollout = &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop-2", CreationTimestamp: now},
		Spec: v1alpha1.RolloutSpec{
			Deployment: "shop", Attempt: 2, Revision: s.template().Name(), Essence: s.template().Hash(),
			Images: []string{s.deployment.Spec.Template.Spec.Containers[0].Image}, Trigger: string(rollout.NewRevision),
			Templates: []v1alpha1.TemplateCopy{{Name: "http", Spec: httpTemplate()}},
		},
		Status: v1alpha1.RolloutStatus{Phase: "canary-20", StartedAt: now, Phases: []v1alpha1.PhaseStatus{
			{Name: "canary-20", Percent: "20", Achieved: "20", Main: 6, Canary: 2, Control: 2, Outcome: "Running", StartedAt: now},
			{Name: "canary-50", Percent: "50", Achieved: "50", Main: 6, Canary: 6, Outcome: "Pending"},
			{Name: "stable", Percent: "100", Achieved: "100", Main: 6, Outcome: "Pending"},
		}},
	}
	waits(rollout.Scaling, "CanaryNotReady", "0 of 2 canary pods are ready")(s)
}

func httpTemplate() (spec v1alpha1.AnalysisTemplateSpec) {
	if err := json.Unmarshal([]byte(`{"step": "1s", "minDuration": "30s", "metrics": [{"name": "errors",
		"ratio": {"bad": "errors_total", "total": "requests_total"}, "tolerance": {"relative": "50%", "absolute": "1%"}}]}`), &spec); err != nil {
		panic(err)
	}
	return spec
}

func serve(phase int) func(*scene) {
	return func(s *scene) {
		s.rollout.Status.Phases[phase].ServingAt = metav1.NewTime(s.now)
		waits(rollout.Verifying, "Analysing", "comparing the canary with the approved version")(s)
	}
}

func errorsResult(verdict judge.Verdict) judge.Result {
	metric := judge.MetricResult{
		Name: "errors", Verdict: verdict, Reason: judge.ReasonNeedsEvidence, ComparedWith: "control", Limit: new(0.013),
		Canary:    judge.Estimate{Value: new(0.004), Pods: 2, Samples: 3400},
		Reference: judge.Estimate{Value: new(0.002), Pods: 2, Samples: 3390},
		Sentence:  "errors: 0.4% vs 0.2% in the control; the limit is 1.3%",
	}
	result := judge.Result{Verdict: verdict, Steps: 60, Score: 100}
	switch verdict {
	case judge.Fail:
		metric.Reason, metric.Canary.Value, metric.Interval = judge.ReasonPastTolerance, new(0.021), judge.Interval{Low: new(0.015), High: new(0.03)}
		metric.Sentence, result.Score = strings.Replace(metric.Sentence, "0.4%", "2.1%", 1), 0
	case judge.Pass:
		metric.Reason, metric.Interval = judge.ReasonWithinTolerance, judge.Interval{Low: new(0.0), High: new(0.009)}
	default:
		result.Remaining, result.Warnings = judge.Duration(2*time.Minute), []string{"with only 2 pods in each group, differences between pods are hard to measure"}
	}
	result.Reason, result.Summary, result.Metrics = metric.Reason, metric.Sentence, []judge.MetricResult{metric}
	return result
}

func rolloutRecord(phase int, result judge.Result) func(*scene) {
	return func(s *scene) {
		raw, _ := json.Marshal(result)
		s.rollout.Status.Phases[phase].Evidence = &v1alpha1.Evidence{
			Result: runtime.RawExtension{Raw: raw}, At: metav1.NewTime(s.now), Queries: []string{`requests_total{pod=~"shop-canary-.*"}`},
		}
	}
}

func found(phase int, verdict judge.Verdict) func(*scene) {
	return rolloutRecord(phase, errorsResult(verdict))
}

func pass(phase int) func(*scene) {
	return func(s *scene) {
		found(phase, judge.Pass)(s)
		status, now := &s.rollout.Status, metav1.NewTime(s.now)
		ended, next := &status.Phases[phase], &status.Phases[phase+1]
		ended.Outcome, ended.EndedAt, next.Outcome, next.StartedAt, status.Phase = "Passed", now, "Running", now, next.Name
		if next.Name != rollout.StablePhase {
			waits(rollout.Scaling, "CanaryNotReady", "2 of 6 canary pods are ready")(s)
			return
		}
		status.Result = &v1alpha1.Cause{Reason: "Passed", Message: "every phase passed"}
		approve(s)
		waits(rollout.Promoting, "UpdatingMain", "updating the Deployment's pods")(s)
	}
}

func end(stage rollout.Stage, outcome rollout.Outcome) func(*scene) {
	return func(s *scene) {
		status, now := &s.rollout.Status, metav1.NewTime(s.now)
		status.Stage, status.Wait, status.EndedAt = string(stage), nil, now
		for i := range status.Phases {
			if phase := &status.Phases[i]; phase.Name == status.Phase {
				phase.Outcome, phase.EndedAt = string(outcome), now
			}
		}
	}
}

func rollBack(reason, message string) func(*scene) {
	return func(s *scene) {
		end(rollout.RolledBack, rollout.Failed)(s)
		s.rollout.Status.Result = &v1alpha1.Cause{Reason: reason, Message: message}
		reports(v1alpha1.StateRolledBack, reason, message)(s)
	}
}

// promotion is a good release, from its being applied to its end.
func promotion() []scene {
	scenes := []scene{atRest().then(0, apply("v2"))}
	add := func(at int, changes ...func(*scene)) {
		scenes = append(scenes, scenes[len(scenes)-1].then(at, changes...))
	}
	add(1, begin)
	add(10, serve(0))
	add(40, found(0, judge.Undecided))
	add(70, pass(0))
	add(80, serve(1))
	add(140, pass(1), pods(0, 6))
	add(150, pods(4, 5))
	add(160, pods(6, 6), end(rollout.Promoted, rollout.Passed), settle)
	return scenes
}
