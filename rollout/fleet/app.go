package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const (
	// OptOutKey, as an annotation or a label with the value false, keeps every policy from a Deployment.
	OptOutKey = "haldane.dev/policy"
	// GeneratedLabel is on the Canaries that Haldane has created.
	GeneratedLabel = "haldane.dev/generated"
	// PrimarySuffix ends the name of Flagger's copy of a Deployment.
	PrimarySuffix = "-primary"

	helmLabel            = "app.kubernetes.io/managed-by"
	helmReleaseKey       = "meta.helm.sh/release-name"
	helmReleaseNamespace = "meta.helm.sh/release-namespace"
)

// Traits are what a policy goes by in a Deployment's metadata.
type Traits struct {
	Labels workload.CompactLabels
	// Controller is the kind of the object that controls it, if any does.
	Controller string
	// Primary says that it is Flagger's.
	Primary         bool
	never, optedOut bool
	// helm has the name and the namespace of its Helm release.
	helm [2]string
}

// TraitsOf is told whether the Deployment is a group that a pipeline runs.
func TraitsOf(d metav1.Object, pipelineGroup bool) Traits {
	own, annotations := d.GetLabels(), d.GetAnnotations()
	t := Traits{
		optedOut: strings.EqualFold(cmp.Or(annotations[OptOutKey], own[OptOutKey]), "false"),
		helm:     [2]string{annotations[helmReleaseKey], annotations[helmReleaseNamespace]},
	}
	if owner := metav1.GetControllerOfNoCopy(d); owner != nil {
		t.Controller, t.Primary = owner.Kind, strings.HasPrefix(owner.APIVersion, "flagger.app/")
	}
	if t.never = t.Primary || pipelineGroup || own[hold.Label] == hold.Group || own["app.kubernetes.io/name"] == "haldane"; !t.never {
		t.Labels = workload.Compact(own)
	}
	return t
}

// NoApp reports whether the Deployment is Haldane's own, or a copy of an app that some tool runs.
func (t Traits) NoApp() bool { return t.never }

// App is a Deployment, with the Canaries that bear on it.
type App struct {
	metav1.Object
	Traits
	// Policies select it, oldest first.
	Policies []*Policy
	// HandWritten says that a person's Canary names it.
	HandWritten bool
	// NameTakenFor is the other Deployment that the Canary of its name manages, if there is such a Canary.
	NameTakenFor string
	// HasPrimary says that Flagger rolls it out.
	HasPrimary bool
}

// Skipped says why the policies that select the app leave it alone, and is zero if they do not.
func (a App) Skipped() rollout.Cause {
	switch name := a.GetName(); {
	case a.optedOut:
		return rollout.Because(rollout.ReasonOptedOut, "the Deployment has %s: \"false\"", OptOutKey)
	case a.HandWritten:
	case a.HasPrimary:
		return rollout.Because(rollout.ReasonManagedByFlagger, "Flagger manages this Deployment, and runs it as %s%s; migrate it from Flagger first", name, PrimarySuffix)
	case a.NameTakenFor != "":
		return rollout.Because(rollout.ReasonNameTaken, "Canary %s is for Deployment %s; create a Canary with a different name for this one", name, a.NameTakenFor)
	case len(name) > record.LongestName:
		return rollout.Because(rollout.ReasonNameTooLong, "the name is too long to be used in Rollout names; shorten it to %d characters", record.LongestName)
	}
	return rollout.Cause{}
}

// InForce returns the policies that apply to the app.
func (a App) InForce() []*Policy {
	if !a.Skipped().IsZero() {
		return nil
	}
	return a.Policies
}

// NeedsCanary reports whether the app is to have a Canary that Haldane creates.
func (a App) NeedsCanary() bool { return !a.HandWritten && len(a.InForce()) > 0 }

// Whoever creates a Deployment may create its Canary next, which fails if the name is taken by then. Helm takes the longest.
const (
	grace     = 3 * time.Second
	helmGrace = 15 * time.Second
)

// CanaryDue is when the app gets its Canary.
func (a App) CanaryDue() time.Time {
	if a.helm[0] != "" {
		return a.GetCreationTimestamp().Add(helmGrace)
	}
	return a.GetCreationTimestamp().Add(grace)
}

// ShardLabels are those by which a shard picks the app: the Deployment's, and else its policies'.
func (a App) ShardLabels() labels.Set {
	all := labels.Set{}
	for _, p := range slices.Backward(a.Policies) {
		all = labels.Merge(all, p.Labels)
	}
	maps.Insert(all, a.Labels.All())
	return all
}

// LabelsFor returns those of ShardLabels that a shard goes by. The shard may be nil.
func (a App) LabelsFor(shard labels.Selector) labels.Set {
	if shard == nil {
		return nil
	}
	named := a.ShardLabels()
	requirements, _ := shard.Requirements()
	maps.DeleteFunc(named, func(key, _ string) bool {
		return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key })
	})
	return named
}

// Canary names only its Deployment, so that a person's own can be applied over it with no conflict. Of the app's labels
// it has only those that the shard goes by, or a GitOps tool would take it for its own. The shard may be nil.
func (a App) Canary(shard labels.Selector) *v1alpha1.Canary {
	canary := &v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Deployment: a.GetName()}, ObjectMeta: metav1.ObjectMeta{
		Namespace: a.GetNamespace(), Name: a.GetName(), Labels: map[string]string{GeneratedLabel: "true", workload.NoBackupLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: a.GetName(), UID: a.GetUID()}},
	}}
	maps.Copy(canary.Labels, a.LabelsFor(shard))
	// Helm refuses to install over an object that lacks these. It deletes only what a chart has had.
	if a.helm[0] != "" {
		canary.Labels[helmLabel] = "Helm"
		canary.Annotations = map[string]string{helmReleaseKey: a.helm[0], helmReleaseNamespace: a.helm[1]}
	}
	return canary
}
