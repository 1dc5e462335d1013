package validate

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// checkPolicy checks one by itself, and keeps it for the Deployments in the files.
func (v *reviewer) checkPolicy(written config.Manifest[v1alpha1.ClusterCanaryPolicy]) {
	before, p := len(v.Errors), fleet.Read(written.Object)
	v.check(written.Origin, &written.Object.ObjectMeta, p.Faults)
	sample := config.Manifest[v1alpha1.Canary]{Object: p.Sample(), Origin: written.Origin}
	if !policy.NamesTemplates(sample.Object.Spec) && sample.Object.Spec.Analysis == nil {
		sample.Object.Spec.Analysis = &v1alpha1.Analysis{}
	}
	if settings, faults := policy.ReadCanary(sample.Object); len(faults) == 0 {
		v.checkAnalyses(sample, settings, "spec.canary")
	}
	if len(v.Errors) == before {
		v.policies, v.policyOrigins[p.Name] = append(v.policies, p), written.Origin
	}
}

// selected takes a namespace that is not in the files to have whatever labels a policy asks for, but for its name.
func (v *reviewer) selected(d config.Manifest[appsv1.Deployment]) fleet.App {
	app := fleet.App{Object: d.Object, Traits: fleet.TraitsOf(d.Object, false)}
	written, known := v.namespaces.find(config.Origin{}, d.Namespace)
	for _, p := range v.policies {
		if known {
			namespace := written.Object.ObjectMeta
			namespace.Labels = labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name})
			app.Policies = append(app.Policies, fleet.Selecting([]*fleet.Policy{p}, &namespace, app.Traits)...)
		} else if p.MaySelect(d.Namespace, app.Traits) {
			app.Policies = append(app.Policies, p)
		}
	}
	// Of two that are applied together, the first is the older.
	return app
}

// completed gives a Canary what the policies in the files and its Deployment's size would.
func (v *reviewer) completed(canary config.Manifest[v1alpha1.Canary]) *v1alpha1.Canary {
	d, deployed := v.deployments.find(canary.Origin, canary.Object.Spec.Deployment)
	if !deployed {
		return canary.Object
	}
	app := v.selected(d)
	app.HandWritten = true
	completed := app.Complete(canary.Object, 1)
	v.warnOfConflicts(completed)
	return completed
}

// generate adds the apps that have a Canary only through a policy.
func (v *reviewer) generate(d config.Manifest[appsv1.Deployment]) {
	app := v.selected(d)
	for key := range v.claimed {
		app.HandWritten = app.HandWritten || key[1] == d.Name && (key[0] == d.Namespace || key[0] == "" || d.Namespace == "")
	}
	if !app.NeedsCanary() {
		return
	}
	canary := config.Manifest[v1alpha1.Canary]{Object: app.Complete(app.Canary(nil), 1), Origin: d.Origin}
	v.warnOfConflicts(canary.Object)
	settings, _ := policy.ReadCanary(canary.Object)
	fitted, misfits := v.fit(canary, settings)
	if unfit := cmp.Or(slices.Insert(misfits, 0, fleet.Unfit(app.Traits, &d.Object.Spec, false))...); !unfit.IsZero() && canary.Object.Spec.Mode != v1alpha1.ModeObserve {
		v.Warnings = append(v.Warnings, d.Fault("", "%s %s will only observe it: %s", fleet.Kind, app.Policies[0].Name, unfit.Message))
		return
	}
	v.Apps = append(v.Apps, fitted)
}

func (v *reviewer) warnOfConflicts(canary *v1alpha1.Canary) {
	if inForce := canary.Status.Policy; inForce != nil && len(inForce.Conflicts) > 0 {
		first := inForce.Conflicts[0]
		v.Warnings = append(v.Warnings, v.policyOrigins[first.Ignored].Fault("spec.canary."+first.Field,
			"for Deployment %s, %s", canary.Spec.Deployment, fleet.Disagreement(inForce.Conflicts).Message))
	}
}
