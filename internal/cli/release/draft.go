package release

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/release/render"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// draft is a release for one destination as the files have it, with the Canary that it will run under.
type draft struct {
	*destination
	canary *v1alpha1.Canary
	// canaryWritten says that the manifests have it.
	canaryWritten bool
	// phases ends with stable.
	phases []renderedPhase
	// plainDigests are the journey's, if there is one.
	plainDigests map[string]string
}

type renderedPhase struct {
	name    string
	objects render.Objects
}

func (d *draft) stable() render.Objects { return d.phases[len(d.phases)-1].objects }

// digest leaves out what governs the release, since a change there is no new version.
func digest(phases []renderedPhase) string {
	var parts []any
	for _, phase := range phases {
		parts = append(parts, phase.name, slices.DeleteFunc(slices.Clone(phase.objects), release.Governs))
	}
	return podconfig.Digest(parts...)
}

func (s *source) renderPhases(phases []v1alpha1.Phase, profiles []string, parameters map[string]string) (rendered []renderedPhase, err error) {
	if len(phases) == 0 {
		// Percentages have no profiles, so all of their phases get stable's render.
		phases = []v1alpha1.Phase{{Name: rollout.StablePhase}}
	}
	for _, phase := range phases {
		objects, err := s.render(slices.Concat(profiles, phase.Profiles), parameters)
		if err != nil {
			return nil, err
		}
		rendered = append(rendered, renderedPhase{phase.Name, objects})
	}
	return rendered, nil
}

// plainDraft takes the phases from the Canary.
func (o *options) plainDraft(ctx context.Context, s *source) (*draft, error) {
	base, err := s.render(o.profiles, nil)
	if err != nil {
		return nil, err
	}
	d := &draft{}
	if d.destination, err = o.connect(clouddeploy.Target{}); err != nil {
		return nil, err
	}
	if err := d.findCanary(ctx, base, o.deployment); err != nil {
		return nil, err
	}
	if d.canary.UID == "" && !d.canaryWritten {
		return nil, fmt.Errorf("no Canary names Deployment %s, in the manifests or in namespace %s; to write one, run `haldane init %[1]s -n %[2]s`", d.canary.Spec.Deployment, d.namespace)
	}
	d.phases, err = s.renderPhases(policy.Effective(d.canary).Spec.Phases, o.profiles, nil)
	return d, err
}

func isKind(object *unstructured.Unstructured, group, kind string) bool {
	return object.GroupVersionKind().Group == group && object.GetKind() == kind
}

// findCanary settles the Deployment and the namespace. Where there is no Canary, it leaves one with no phases.
func (d *draft) findCanary(ctx context.Context, objects render.Objects, deployment string) error {
	written, err := writtenCanaries(objects)
	if err != nil {
		return err
	}
	candidates := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool {
		return !isKind(o, "apps", "Deployment") || deployment != "" && o.GetName() != deployment
	})
	if len(candidates) == 0 {
		return fmt.Errorf("the manifests for stable contain no Deployment %s", cmp.Or(deployment, "at all"))
	}
	live := map[string][]v1alpha1.Canary{}
	for _, candidate := range candidates {
		namespace := cmp.Or(candidate.GetNamespace(), d.namespace)
		var list v1alpha1.CanaryList
		if _, listed := live[namespace]; listed {
			continue
		}
		if err := d.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return notInstalled(err)
		}
		live[namespace] = list.Items
	}
	main, err := pickMain(candidates, func(o *unstructured.Unstructured) bool {
		return canaryOf(slices.Concat(written, live[cmp.Or(o.GetNamespace(), d.namespace)]), o) >= 0
	})
	if err != nil {
		return err
	}
	if named := main.GetNamespace(); named != "" && d.chosen && named != d.namespace {
		return fmt.Errorf("%s: metadata.namespace: is %s, but the flags say %s; remove one of the two, or run helm template with the same namespace", render.Title(main), named, d.namespace)
	}
	d.namespace = cmp.Or(main.GetNamespace(), d.namespace)
	name := main.GetName()
	d.canary = &v1alpha1.Canary{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.CanarySpec{Deployment: name}}
	if i := canaryOf(live[d.namespace], main); i >= 0 {
		d.canary = &live[d.namespace][i]
	}
	if i := canaryOf(written, main); i >= 0 {
		if d.canary.UID == "" {
			d.canary.Name = written[i].Name
		}
		d.canary.Spec, d.canaryWritten = written[i].Spec, true
		d.canary.Labels, d.canary.Annotations = labels.Merge(d.canary.Labels, written[i].Labels), labels.Merge(d.canary.Annotations, written[i].Annotations)
	}
	d.canary.Namespace, d.canary.TypeMeta = d.namespace, metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "Canary"}
	return nil
}

// load gives the objects to the reader that `haldane validate` uses.
func load(objects ...any) *config.Manifests {
	text, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}) // all were decoded from JSON
	return config.Load([]string{"-"}, bytes.NewReader(text), false)
}

func canaryOf(among []v1alpha1.Canary, deployment *unstructured.Unstructured) int {
	return slices.IndexFunc(among, func(c v1alpha1.Canary) bool { return c.Spec.Deployment == deployment.GetName() })
}

// pickMain returns the only Deployment, or else the only one that has a Canary.
func pickMain(deployments render.Objects, hasCanary func(*unstructured.Unstructured) bool) (*unstructured.Unstructured, error) {
	if len(deployments) == 1 {
		return deployments[0], nil
	}
	var all, managed []string
	for _, deployment := range deployments {
		if all = append(all, deployment.GetName()); hasCanary(deployment) {
			managed = append(managed, deployment.GetName())
		}
	}
	switch len(managed) {
	case 0:
		return nil, fmt.Errorf("the manifests contain several Deployments (%.500s), and no Canary names any of them; write one with `haldane init DEPLOYMENT`, or with --pipeline specify --deployment", strings.Join(all, ", "))
	case 1:
		return deployments[slices.IndexFunc(deployments, hasCanary)], nil
	}
	return nil, fmt.Errorf("the manifests contain several Deployments that have a Canary (%.500s); name the one to release with --deployment", strings.Join(managed, ", "))
}

// writtenCanaries refuses a misspelt field, which would otherwise be lost.
func writtenCanaries(objects render.Objects) (canaries []v1alpha1.Canary, err error) {
	for _, object := range objects {
		if !isKind(object, v1alpha1.Group, "Canary") {
			continue
		}
		manifests := load(object)
		if faults := validate.Manifests(manifests).Errors; len(faults) > 0 {
			return nil, joinFaults(faults)
		}
		canaries = append(canaries, *manifests.Canaries[0].Object)
	}
	return canaries, nil
}

func joinFaults(faults []document.Fault) error {
	for i, fault := range faults {
		faults[i] = document.Fault{File: fault.Object, Field: fault.Field, Message: fault.Message}
	}
	return document.Join(faults)
}

// isOwnCanary tells the manifest that d.canary stands for.
func (d *draft) isOwnCanary(object *unstructured.Unstructured) bool {
	deployment, _, _ := unstructured.NestedString(object.Object, "spec", "deployment")
	return isKind(object, v1alpha1.Group, "Canary") && deployment == d.canary.Spec.Deployment
}

// validate checks stable's manifests against the Canary.
func (d *draft) validate() error {
	if d.canary.Spec.Pipeline != nil {
		return fmt.Errorf("the Canary %s has spec.pipeline, so Haldane does not roll its Deployment out; see `haldane split --help`", d.canary.Name)
	}
	objects := []any{v1alpha1.Canary{TypeMeta: d.canary.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: d.canary.Name}, Spec: policy.Effective(d.canary).Spec}}
	for _, object := range d.stable() {
		if !d.isOwnCanary(object) && !isConfig(object) {
			objects = append(objects, object)
		}
	}
	return joinFaults(validate.Manifests(load(objects...)).Errors)
}
