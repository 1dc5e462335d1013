package fleet

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Unfit says why a policy does not begin to enforce a Deployment, and is zero if it may. Holding one of these would only block it.
// heldByHaldane says that any pause is Haldane's own.
func Unfit(t Traits, d *appsv1.DeploymentSpec, heldByHaldane bool) rollout.Cause {
	switch {
	case t.Controller != "":
		return rollout.Because(rollout.ReasonOwnedByController,
			"a %s controls the Deployment, and may undo Haldane's pause; if it does not change spec.paused, create a Canary for the Deployment", t.Controller)
	case ptr.Deref(d.Replicas, 1) == 0:
		return rollout.Because(rollout.ReasonScaledToZero, "the Deployment has no replicas, so a canary would have nothing to be compared with; scale it up")
	case d.Paused && !heldByHaldane:
		return rollout.Because(rollout.ReasonDeploymentPaused, "the Deployment is paused by its owner; resume it")
	}
	return rollout.Cause{}
}

// Passed rewords a lack that is kept for a running release, although its cause is over. unfit is the present one.
func Passed(lacks []v1alpha1.Cause, unfit rollout.Cause) []v1alpha1.Cause {
	lacks = slices.Clone(lacks)
	for i, lack := range lacks {
		was := map[rollout.Reason]string{rollout.ReasonScaledToZero: "had no replicas", rollout.ReasonDeploymentPaused: "was paused"}[rollout.Reason(lack.Reason)]
		if was != "" && lack.Reason != string(unfit.Reason) {
			lacks[i].Message = "the Deployment " + was + " when the present release began; nothing needs to be done, and this ends when that release has its outcome"
		}
	}
	return lacks
}

// Lasting reports whether a misfit is its owner's choice of how the Deployment runs. Any other is a fault, which
// must not switch off an app's protection.
func Lasting(misfit rollout.Reason) bool {
	return misfit == rollout.ReasonRecreateStrategy || misfit == rollout.ReasonNoRevisionHistory
}

// Searching is the status of the template auto until the store has answered.
func Searching() *v1alpha1.AutoStatus {
	return &v1alpha1.AutoStatus{Cause: stored(rollout.Because(rollout.ReasonSearching, "Haldane is looking for the app's metrics"))}
}

// NoPods is its status while there is nothing to look for.
func NoPods() *v1alpha1.AutoStatus {
	return &v1alpha1.AutoStatus{Cause: stored(rollout.Because(rollout.ReasonNoMetrics, "the Deployment has no pods whose metrics could be found"))}
}

// Searched is its status after a search.
func Searched(chosen []v1alpha1.ChosenTemplate, err error) *v1alpha1.AutoStatus {
	switch {
	case err != nil:
		return &v1alpha1.AutoStatus{Cause: stored(rollout.Because(rollout.ReasonSearchFailed,
			"Haldane could not look for the app's metrics: %s", withoutQuery(err.Error())))}
	case len(chosen) == 0:
		return &v1alpha1.AutoStatus{Cause: stored(rollout.Because(rollout.ReasonNoMetrics,
			"there is nothing to judge: the metrics store has no series of the pods' requests, CPU or memory; "+
				"scrape the pods with the labels namespace and pod, and send them some requests, or name a template in analysis.templates"))}
	}
	var parts []string
	for _, c := range chosen {
		parts = append(parts, c.Name+" compares "+c.Compares)
	}
	return &v1alpha1.AutoStatus{Templates: chosen, Cause: stored(rollout.Cause{Reason: rollout.ReasonMetricsFound, Message: strings.Join(parts, "; ")})}
}

// withoutQuery keeps the end of a long error, which has the cause. The start is mostly the query.
func withoutQuery(text string) string {
	const most = 300
	if len(text) <= most {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-most:], "")
}

// Coverage ranks what a choice of templates can see.
type Coverage int

// From the least to the most.
const (
	Nothing Coverage = iota
	ResourcesOnly
	ErrorsOnly
	ErrorsAndLatency
)

// CoverageOf takes nil for Nothing.
func CoverageOf(found *v1alpha1.AutoStatus) Coverage {
	switch {
	case found == nil || len(found.Templates) == 0:
		return Nothing
	case found.Templates[0].Name == auto.Resources:
		return ResourcesOnly
	case slices.ContainsFunc(found.Templates, func(c v1alpha1.ChosenTemplate) bool { return c.NoLatency }):
		return ErrorsOnly
	}
	return ErrorsAndLatency
}

// Lacks lists what stands between an app and releases that are judged and enforced in full. Of those that are
// listed already, it keeps why the app cannot be enforced.
func Lacks(filled v1alpha1.FilledIn) (lacks []v1alpha1.Cause) {
	derived := []rollout.Reason{
		rollout.ReasonPolicyUnchecked, rollout.ReasonPolicyConflict, rollout.ReasonSearching, rollout.ReasonSearchFailed,
		rollout.ReasonNoMetrics, rollout.ReasonNoErrorMetric, rollout.ReasonNoLatencyMetric,
	}
	for _, lack := range filled.Lacks {
		if !slices.Contains(derived, rollout.Reason(lack.Reason)) {
			lacks = append(lacks, lack)
		}
	}
	if inForce := filled.Policy; inForce != nil {
		if inForce.ObservedBecause == string(rollout.ReasonPolicyUnchecked) {
			lacks = append(lacks, stored(Unchecked(inForce.Names[0])))
		}
		if len(inForce.Conflicts) > 0 {
			lacks = append(lacks, stored(Disagreement(inForce.Conflicts)))
		}
	}
	if filled.Auto == nil {
		return lacks
	}
	switch CoverageOf(filled.Auto) {
	case Nothing:
		lacks = append(lacks, filled.Auto.Cause)
	case ResourcesOnly:
		lacks = append(lacks, stored(rollout.Because(rollout.ReasonNoErrorMetric,
			"no metric counts the app's errors, so a version that returns errors could pass; export a counter of requests by status, or name a template in analysis.templates")))
	case ErrorsOnly:
		lacks = append(lacks, stored(rollout.Because(rollout.ReasonNoLatencyMetric,
			"no metric measures the app's latency, so a slower version could pass; export a histogram of request durations")))
	case ErrorsAndLatency:
	}
	return lacks
}

// Unchecked says why a policy enforces nothing.
func Unchecked(name string) rollout.Cause {
	return rollout.Because(rollout.ReasonPolicyUnchecked,
		"%s %s was written while Haldane's webhook was not checking permissions, so it only observes; after Haldane is fully installed, run: %s",
		Kind, name, policy.CheckCommand("clustercanarypolicies", "", name))
}

// Disagreement puts conflicts in words.
func Disagreement(conflicts []v1alpha1.PolicyConflict) rollout.Cause {
	var fields []string
	first := conflicts[0]
	for _, c := range conflicts {
		if c.Used == first.Used && c.Ignored == first.Ignored {
			fields = append(fields, c.Field)
		}
	}
	more := ""
	if len(fields) < len(conflicts) {
		more = ", and there are other conflicts"
	}
	return rollout.Cause{Reason: rollout.ReasonPolicyConflict, Message: fmt.Sprintf(
		"the policies %s and %s disagree about %s%s. The older, %[1]s, applies; set the same value in both, or change a selector",
		first.Used, first.Ignored, rollout.Clip(strings.Join(fields, ", ")), more)}
}

func stored(cause rollout.Cause) v1alpha1.Cause {
	return v1alpha1.Cause{Reason: string(cause.Reason), Message: cause.Message}
}
