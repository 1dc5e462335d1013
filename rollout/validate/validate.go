// Package validate checks a set of manifests with no cluster at hand: each of Haldane's objects by itself, and each
// Canary against the Deployment, Service, autoscaler and templates that are in the same files.
package validate

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Review is what Manifests finds. The faults are in the order of their files and lines.
type Review struct {
	Errors   []document.Fault
	Warnings []document.Fault
	// Apps are the Canaries that have no error of their own.
	Apps []App
}

// Manifests checks each of Haldane's objects, and how it fits the others. A reference to something outside
// the files is no error.
func Manifests(m *config.Manifests) Review {
	v := &reviewer{
		Review: Review{Errors: slices.Clone(m.Unreadable)}, claimed: map[[2]string]config.Origin{}, policyOrigins: map[string]config.Origin{},
		surroundings: surroundings{indexTemplates(m.Templates), byName(m.Deployments), byName(m.Services), byTarget(m.Autoscalers), byName(m.Namespaces)},
	}
	for _, written := range m.Templates {
		v.check(written.Origin, &written.Object.ObjectMeta, template.Validate(written.Object))
	}
	for _, schedule := range m.Schedules {
		_, errs := policy.ReadClusterSchedule(schedule.Object)
		v.check(schedule.Origin, &schedule.Object.ObjectMeta, errs)
	}
	for _, command := range m.Commands {
		v.check(command.Origin, &command.Object.ObjectMeta, policy.ValidateCommand(command.Object))
	}
	for _, written := range m.Policies {
		v.checkPolicy(written)
	}
	for _, canary := range m.Canaries {
		v.checkCanary(canary)
	}
	if len(v.policies) > 0 {
		for _, deployment := range m.Deployments {
			v.generate(deployment)
		}
	}
	findRedefinitions(v, m.Policies)
	findRedefinitions(v, m.Templates)
	findRedefinitions(v, m.Canaries)
	v.Errors, v.Warnings = document.InOrder(v.Errors), document.InOrder(v.Warnings)
	return v.Review
}

type reviewer struct {
	Review
	surroundings
	// claimed holds the first Canary of each namespace and Deployment.
	claimed map[[2]string]config.Origin
	// policies are the valid ones.
	policies      []*fleet.Policy
	policyOrigins map[string]config.Origin
}

func (v *reviewer) check(at config.Origin, meta *metav1.ObjectMeta, errs field.ErrorList) {
	v.Errors = append(v.Errors, at.Check(meta, errs)...)
}

func (v *reviewer) checkCanary(canary config.Manifest[v1alpha1.Canary]) {
	before := len(v.Errors)
	settings, errs := policy.ReadCanary(canary.Object)
	v.check(canary.Origin, &canary.Object.ObjectMeta, errs)
	v.claim(canary)
	if len(errs) == 0 {
		canary.Object = v.completed(canary)
		settings, _ = policy.ReadCanary(canary.Object)
	}
	v.checkAnalyses(canary, settings, "spec")
	app, misfits := v.fit(canary, settings)
	for _, misfit := range misfits {
		v.Errors = append(v.Errors, canary.Fault("", "%s", misfit.Message))
	}
	if len(v.Errors) > before {
		return
	}
	v.Apps = append(v.Apps, app)
	var size rollout.Size
	if app.Deployment != nil {
		size, _ = policy.SizeOf(app.Deployment.Spec.Strategy, app.Replicas) // fit has checked it
		for _, caution := range policy.Undrained(settings.Policy, &app.Deployment.Spec.Template.Spec) {
			v.Warnings = append(v.Warnings, canary.Fault("spec.overprovision", "%s", caution))
		}
	}
	for _, caution := range policy.Cautions(app.Settings.Policy, size) {
		v.Warnings = append(v.Warnings, canary.Fault("spec.percentages", "%s", caution))
	}
}

// checkAnalyses takes the path of the Canary's spec in its file.
func (v *reviewer) checkAnalyses(canary config.Manifest[v1alpha1.Canary], settings policy.Settings, spec string) {
	for i, analysis := range settings.Analyses {
		path := spec + ".analysis.templates"
		if phases := canary.Object.Spec.Phases; len(phases) > 0 && phases[i].Analysis != nil {
			path = fmt.Sprintf("%s.phases[%d].analysis.templates", spec, i)
		}
		// Only the first of the phases that share an analysis has its own number.
		if settings.Policy.Rules[i].Analysis == fmt.Sprint(i+1) {
			v.checkTemplates(canary, analysis, path)
		}
	}
}

func (v *reviewer) claim(canary config.Manifest[v1alpha1.Canary]) {
	key := [2]string{canary.Namespace, canary.Object.Spec.Deployment}
	if first, taken := v.claimed[key]; !taken {
		v.claimed[key] = canary.Origin
	} else if first.Name != canary.Name && key[1] != "" {
		v.Errors = append(v.Errors, canary.Fault("spec.deployment",
			"Deployment %s already has Canary %s, in %s; keep one of the two", key[1], first.Name, first.Place()))
	}
}

// findRedefinitions reports objects that would overwrite each other. In two files, they may be meant for two clusters.
func findRedefinitions[T any](v *reviewer, manifests []config.Manifest[T]) {
	last := map[[3]string]config.Origin{}
	for _, m := range manifests {
		key := [3]string{m.Kind, m.Namespace, m.Name}
		if other, found := last[key]; found && m.Name != "" {
			fault := m.Fault("metadata.name", "is also defined in %s, which this one would overwrite; rename or remove one", other.Place())
			if other.File == m.File {
				v.Errors = append(v.Errors, fault)
			} else {
				v.Warnings = append(v.Warnings, fault)
			}
		}
		last[key] = m.Origin
	}
}
