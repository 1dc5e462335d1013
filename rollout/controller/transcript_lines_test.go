package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// describe gives a write as one line, with those facts about its object that it changed. Failing any, it names the fields.
func describe(e fakeapi.Exchange) string {
	line := fmt.Sprintf("%s %s %s", e.Verb, e.Kind, e.Name)
	if e.Subresource == "eviction" {
		line = "evict Pod " + e.Name
	}
	if e.After != nil {
		changes := changedFacts(e.Before, e.After)
		if len(changes) == 0 && e.Before != nil {
			changes = changedFields(e.Before, e.After)
		}
		line = strings.TrimSuffix(line+": "+strings.Join(changes, " "), ": ")
	}
	if e.Err != nil {
		line += fmt.Sprintf(" (%s)", cmp.Or(string(apierrors.ReasonForError(e.Err)), "no reply"))
	}
	return line
}

func (w *world) reasonOf(e fakeapi.Exchange) string {
	var event corev1.Event
	require.NoError(w.t, json.Unmarshal(e.Body, &event))
	w.reasons[event.Message] = cmp.Or(event.Reason, w.reasons[event.Message])
	return w.reasons[event.Message]
}

type fact struct {
	name  string
	value any
}

func changedFacts(before, after *fakeapi.Object) (changes []string) {
	was := factsOf(after.GetKind(), before)
	for i, is := range factsOf(after.GetKind(), after) {
		if is.value != was[i].value {
			changes = append(changes, is.name+"="+cmp.Or(fmt.Sprint(is.value), "none"))
		}
	}
	return changes
}

func changedFields(before, after *fakeapi.Object) (names []string) {
	if before == after {
		return []string{"nothing"}
	}
	for _, section := range []string{"metadata", "spec", "status"} {
		was, _ := before.Object[section].(map[string]any)
		is, _ := after.Object[section].(map[string]any)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
			bookkeeping := slices.Contains([]string{"resourceVersion", "generation", "observedGeneration", "conditions"}, name)
			if !bookkeeping && !reflect.DeepEqual(was[name], is[name]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 {
		// They follow from the other changes.
		return slices.DeleteFunc(names, func(name string) bool { return name == "managedFields" })
	}
	return names
}

// factsOf gives the same facts, with zero values, for nil.
func factsOf(kind string, o *fakeapi.Object) []fact {
	switch kind {
	case "Canary":
		s := typed[v1alpha1.Canary](o).Status
		return append([]fact{
			{"state", s.State}, {"phase", s.Phase}, {"reason", s.Reason}, {"incoming", len(s.Incoming)}, {"waiting", editWaits(s)},
			{"warning", ptr.Deref(s.Warning, v1alpha1.Cause{}).Reason}, {"closed", s.ScheduleClosed != ""},
		}, filledInFacts(s.FilledIn)...)
	case "ClusterCanaryPolicy":
		return policyFacts(typed[v1alpha1.ClusterCanaryPolicy](o).Status)
	case "Rollout":
		return rolloutFacts(typed[v1alpha1.Rollout](o).Status)
	case "Command":
		return []fact{{"outcome", typed[v1alpha1.Command](o).Status.Outcome}}
	case "Release":
		s := typed[v1alpha1.Release](o).Status
		return []fact{
			{"state", s.State}, {"changes", len(s.Changes)}, {"applied", s.Applied}, {"exposed", s.Exposed}, {"cleared", s.Cleared},
		}
	case "Deployment":
		return deploymentFacts(typed[appsv1.Deployment](o))
	case "ConfigMap":
		config := typed[corev1.ConfigMap](o)
		return []fact{{"colour", config.Data["colour"]}, {"kept", config.Labels[podconfig.KeptLabel]}, {"guarded", config.Labels[hold.Label]}}
	case "ReplicaSet":
		return replicaSetFacts(o)
	case "Service":
		return serviceFacts(typed[corev1.Service](o))
	case "Ingress", "VirtualService":
		return routeFacts(o)
	case "HTTPRoute":
		return []fact{{"to", backends(typed[gatewayv1.HTTPRoute](o))}}
	}
	return nil
}

func rolloutFacts(s v1alpha1.RolloutStatus) []fact {
	var waits, result string
	var traffic v1alpha1.Number
	if s.Wait != nil {
		waits = s.Wait.Reason
	}
	if s.Result != nil {
		result = s.Result.Reason
	}
	if s.Traffic != nil {
		traffic = s.Traffic.Percent
	}
	return []fact{
		{"stage", s.Stage}, {"phase", s.Phase}, {"traffic", traffic}, {"waits", waits}, {"result", result}, {"receipts", len(s.Commands)},
	}
}

func deploymentFacts(d appsv1.Deployment) []fact {
	var image, approved string
	var replicas int32
	if d.Spec.Replicas != nil {
		image, replicas = d.Spec.Template.Spec.Containers[0].Image, *d.Spec.Replicas
	}
	if approval, found := hold.ReadApproval(d.UID, d.Annotations); found {
		pods, _ := workload.UnpackTemplate(approval.Template)
		approved = strings.Join(pods.Images(), ",")
	}
	marks := d.Annotations
	return []fact{
		{"managed", d.Labels[hold.Label]}, {"image", image}, {"approved", approved}, {"replicas", replicas}, {"paused", d.Spec.Paused},
		{"state", marks[hold.State]}, {"active", marks["haldane.dev"+workload.ActiveSuffix]},
		{"config", describeLedger(d)}, {"piped", marks[workload.PipelineAnnotation] != ""},
		{"stalled", slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == "Stalled" })},
	}
}

func backends(route gatewayv1.HTTPRoute) string {
	var all []string
	for _, rule := range route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			name := string(backend.Name)
			if backend.Weight != nil {
				name += fmt.Sprint(":", *backend.Weight)
			}
			all = append(all, name)
		}
	}
	return strings.Join(all, ",")
}
