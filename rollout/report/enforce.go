package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Step is one thing to do.
type Step struct {
	Message  string   `json:"message"`
	Commands []string `json:"commands,omitempty"`
}

const (
	enforceCanary = `{"spec":{"mode":"enforce"}}`
	// Observing implies the template auto. Enforcing does not, and each phase would wait for a person.
	enforceWithAuto = `{"spec":{"mode":"enforce","analysis":{"templates":["auto"]}}}`
	enforcePolicy   = `{"spec":{"canary":{"mode":"enforce"}}}`
	// namesPerCommand keeps a command within what any shell takes.
	namesPerCommand = 50
)

// change is what would enforce one app.
type change struct {
	// policy names the one whose mode is enough, if there is one. Otherwise its Canary needs the patch.
	policy, patch string
	// checks are the commands for its unchecked templates.
	checks               []string
	generated, unchecked bool
}

func (c candidate) change(checks []string) change {
	inForce := c.canary.Status.Policy
	if inForce == nil {
		inForce = &v1alpha1.PolicyInForce{}
	}
	from := func(field string) bool { return strings.HasPrefix(inForce.Fields[field], fleet.Kind+"/") }
	next := change{patch: enforceCanary, checks: checks, generated: inForce.Generated, unchecked: c.written.Unchecked}
	switch own := c.written.Spec; {
	case !inForce.Generated && own.Pipeline == nil && !policy.NamesTemplates(own) && !from("analysis.templates") && !from("phases"):
		next.patch = enforceWithAuto
	case from("mode") && len(inForce.Names) == 1 && (inForce.Generated || !c.written.Unchecked):
		next.policy = inForce.Names[0]
	}
	return next
}

// stepsToEnforce changes no app but those that are ready, among the members.
func (f *Fleet) stepsToEnforce(members []*member, seesPolicies bool) []Step {
	ready := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.Readiness != Ready })
	whole, steps := f.wholePolicies(members, seesPolicies), []Step{}
	var checks, commands []string
	var unchecked, handedOver bool
	canaries := map[[2]string][]string{}
	for _, m := range ready {
		checks, unchecked = append(checks, m.change.checks...), unchecked || m.change.unchecked
		if whole[m.change.policy] {
			commands = append(commands, patchCommand("clustercanarypolicies", m.change.policy, enforcePolicy))
			continue
		}
		key := [2]string{m.Namespace, m.change.patch}
		canaries[key], handedOver = append(canaries[key], m.Canary), handedOver || m.change.generated
		for _, p := range f.policies {
			// A Canary that enforces inherits nothing from an unchecked policy.
			if p.Unchecked && slices.Contains(m.Policies, p.Name) {
				checks = append(checks, policy.CheckCommand("clustercanarypolicies", "", p.Name))
			}
		}
	}
	commands = distinct(commands)
	for _, key := range slices.SortedFunc(maps.Keys(canaries), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		for names := range slices.Chunk(canaries[key], namesPerCommand) {
			commands = append(commands, patchCommand("canaries", strings.Join(names, " ")+" -n "+key[0], key[1]))
		}
	}
	if unchecked && !f.hasWebhook {
		steps = append(steps, Step{Message: "Haldane was installed only to observe. If it still is, first upgrade its chart with `--reuse-values --set observeOnly=false`."})
	}
	if len(checks) > 0 {
		steps = append(steps, Step{"These objects were written while no webhook checked their authors' permissions. Read them, and then run:", distinct(checks)})
	}
	if len(commands) == 0 {
		return steps
	}
	message := status.Count(len(ready), "app") + " can be enforced, and no pod will restart. "
	if handedOver {
		message += "A policy's Canary that you change becomes your own, and still inherits the rest. "
	}
	return append(steps, Step{message + "Make this change in Git, or run:", commands})
}

// wholePolicies names those that can be switched: every app that they have, in the whole cluster, is among the members, and is ready or enforced.
func (f *Fleet) wholePolicies(members []*member, seesPolicies bool) map[string]bool {
	fit, whole := map[string]int32{}, map[string]bool{}
	for _, m := range members {
		for _, name := range m.Policies {
			if m.Readiness == Enforced || m.Readiness == Ready && m.change.policy == name {
				fit[name]++
			}
		}
	}
	for _, p := range f.policies {
		counted := p.Status.ObservedGeneration == p.Generation
		whole[p.Name] = seesPolicies && counted && fit[p.Name] == p.Status.Selected-p.Status.Skipped
	}
	return whole
}

func patchCommand(resource, target, patch string) string {
	return fmt.Sprintf("kubectl patch %s.%s %s --type=merge -p '%s'", resource, v1alpha1.Group, target, patch)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
