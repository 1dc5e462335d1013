package controller

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// fleetEvent takes those that are about ClusterCanaryPolicies and the template auto.
func (w *world) fleetEvent(event, rest string) {
	switch event {
	case "policy": // its name, and the fields to merge into its Canary
		name, fields, _ := strings.Cut(rest, " ")
		w.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, fakeapi.Namespace)
		w.apply(`{apiVersion: %s, kind: ClusterCanaryPolicy, metadata: {name: %s}, spec: {selector: {}, canary: {%s}}}`, v1alpha1.APIVersion, name, fields)
	case "spec": // the fields to merge into the Deployment's
		w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {%s}}`, rest)
	case "label-app": // the Deployment's labels
		w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, labels: {%s}}}`, rest)
	case "opt-out":
		w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, annotations: {haldane.dev/policy: "false"}}}`)
	case "other-canary": // its name, and its Deployment
		name, deployment, _ := strings.Cut(rest, " ")
		w.apply(`{apiVersion: %s, kind: Canary, metadata: {name: %s}, spec: {deployment: %s, percentages: [20]}}`, v1alpha1.APIVersion, name, deployment)
	case "exports": // the names of metrics, or down
		w.store.exports.names.Store(&rest)
	case "searches":
		w.say("%d queries of the inventory", w.store.exports.queries.Swap(0))
	case "in-force":
		canary := typed[v1alpha1.Canary](w.api.Get("Canary", "shop"))
		w.say("written: %v", policy.FieldsOf(canary.Spec))
		w.say("in force: %v", policy.FieldsOf(policy.Effective(&canary).Spec))
	}
}

func filledInFacts(s v1alpha1.FilledIn) []fact {
	var inForce v1alpha1.PolicyInForce
	if s.Policy != nil {
		inForce = *s.Policy
	}
	var chosen, lacks, defaults []string
	if s.Auto != nil {
		for _, c := range s.Auto.Templates {
			chosen = append(chosen, c.Name)
		}
	}
	for _, lack := range s.Lacks {
		lacks = append(lacks, lack.Reason)
	}
	for _, percent := range s.DefaultPercentages {
		defaults = append(defaults, string(percent))
	}
	return []fact{
		{"policies", strings.Join(inForce.Names, ",")}, {"mode", inForce.Inherited.Mode}, {"pending", inForce.Pending},
		{"percentages", strings.Join(defaults, ",")}, {"auto", strings.Join(chosen, ",")}, {"lacks", strings.Join(lacks, ",")},
	}
}

func policyFacts(s v1alpha1.ClusterCanaryPolicyStatus) []fact {
	var holds, exceptions []string
	for _, c := range s.Conditions {
		if c.Status == "True" {
			holds = append(holds, c.Type)
		}
	}
	for _, e := range s.Exceptions {
		exceptions = append(exceptions, e.Reason)
	}
	return []fact{
		{"is", strings.Join(holds, ",")}, {"generated", s.Generated}, {"handWritten", s.HandWritten}, {"skipped", s.Skipped},
		{"conflicts", s.Conflicts}, {"exceptions", strings.Join(exceptions, ",")},
	}
}

// exports are the metrics that the app's pods have.
type exports struct {
	names   atomic.Pointer[string]
	queries atomic.Int32
}

func (e *exports) inventory(q providers.Query) (answer providers.Answer, err error) {
	e.queries.Add(1)
	switch names := e.names.Load(); {
	case names != nil && *names == "down":
		return answer, fmt.Errorf("query %d: %w", e.queries.Load(), errors.ErrUnsupported)
	case names != nil && q.PodLabel == "pod":
		for name := range strings.FieldsSeq(*names) {
			answer.Series = append(answer.Series, providers.Series{Labels: map[string]string{"__name__": name, "code": "200"}})
		}
	}
	return answer, nil
}
