package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// checkPolicy refuses an invalid ClusterCanaryPolicy, or one whose author could not write each Canary that it may come to stand for.
// The mode makes no difference, since a policy that observes also fills in Canaries that enforce.
func (w Webhooks) checkPolicy(ctx context.Context, request Request, object v1alpha1.ClusterCanaryPolicy) Response {
	versions := []*fleet.Policy{fleet.Read(&object)}
	if faults := versions[0].Faults; len(faults) > 0 {
		return invalid(request, faults)
	}
	if request.Operation == admissionv1.Update {
		// An app that is no longer selected loses its Canary.
		var before v1alpha1.ClusterCanaryPolicy
		if err := json.Unmarshal(request.OldObject.Raw, &before); err != nil {
			return malformed(err)
		}
		versions = append(versions, fleet.Read(&before))
	}
	for _, namespace := range reachOf(versions) {
		request.Namespace = namespace
		lacking, err := w.authorLacks(ctx, request, policyRights(versions[0]))
		if err != nil {
			return failed(err)
		}
		if len(lacking) == 0 {
			continue
		}
		where := "in namespace " + namespace + "; ask for these permissions"
		if namespace == metav1.NamespaceAll {
			where = "in every namespace; ask for these permissions, or name your namespaces in spec.namespaceSelector by the label " + corev1.LabelMetadataName
		}
		return Denied(fmt.Sprintf("Haldane acts on behalf of a %s's author, and %s may not %s %s",
			fleet.Kind, request.UserInfo.Username, strings.Join(lacking, ", "), where))
	}
	return Allowed(w.adviseOnPolicy(ctx, versions[0])...)
}

// mostNamespaces bounds the reviews of one policy. One that names more is checked for the whole cluster.
const mostNamespaces = 10

// reachOf lists the namespaces that the policies can ever select, where the empty one is all.
func reachOf(versions []*fleet.Policy) (namespaces []string) {
	for _, p := range versions {
		if p.Namespaces() == nil {
			return []string{metav1.NamespaceAll}
		}
		namespaces = append(namespaces, p.Namespaces()...)
	}
	if namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces))); len(namespaces) > mostNamespaces {
		return []string{metav1.NamespaceAll}
	}
	return namespaces
}

// policyRights are a Canary's, on objects of any name, and the right to write Canaries.
func policyRights(p *fleet.Policy) (needed rights) {
	for _, verb := range []string{"create", "patch", "delete"} {
		needed = append(needed, steering(verb, "")...)
	}
	spec := p.Sample().Spec
	spec.Mode = v1alpha1.ModeEnforce
	for _, right := range canaryRights(spec) {
		if right.Name = ""; !slices.Contains(needed, right) {
			needed = append(needed, right)
		}
	}
	return needed
}

// adviseOnPolicy warns of the Canaries that enforce today only because they leave the mode out. It gives no advice where it cannot read.
func (w Webhooks) adviseOnPolicy(ctx context.Context, p *fleet.Policy) []string {
	const most = 5
	var all v1alpha1.CanaryList
	if p.Spec.Canary.Mode != v1alpha1.ModeObserve || w.Client.List(ctx, &all, client.Limit(mostAdvised), handWritten()) != nil {
		return nil
	}
	var names []string
	for _, canary := range all.Items {
		if canary.Spec.Mode != "" || canary.Spec.Pipeline != nil || canary.Status.Policy != nil {
			continue
		}
		d := metadataOf(appsv1.SchemeGroupVersion.WithKind("Deployment"))
		if w.Client.Get(ctx, client.ObjectKey{Namespace: canary.Namespace, Name: canary.Spec.Deployment}, d) != nil {
			continue
		}
		if app, err := w.selected(ctx, []*fleet.Policy{p}, d, false); err == nil && len(app.InForce()) > 0 {
			names = append(names, canary.Namespace+"/"+canary.Name)
		}
		if len(names) == most {
			break
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"Canaries that set no mode will only observe under this policy, including " + strings.Join(names, ", ") + "; to keep holding their releases, set mode: enforce in them"}
}

func (w Webhooks) selected(ctx context.Context, policies []*fleet.Policy, d metav1.Object, pipelineGroup bool) (fleet.App, error) {
	app := fleet.App{Object: d, Traits: fleet.TraitsOf(d, pipelineGroup)}
	if len(policies) == 0 {
		return app, nil
	}
	namespace := metadataOf(corev1.SchemeGroupVersion.WithKind("Namespace"))
	err := w.Client.Get(ctx, client.ObjectKey{Name: d.GetNamespace()}, namespace)
	app.Policies = fleet.Selecting(policies, &namespace.ObjectMeta, app.Traits)
	return app, err
}

// comingCanaries returns a Deployment's Canaries as they will be once the controller has seen the policies as they are now.
// It goes by the Deployment as it is about to be stored.
func (w Webhooks) comingCanaries(ctx context.Context, d *appsv1.Deployment) ([]v1alpha1.Canary, error) {
	canaries, err := w.storedCanariesOf(ctx, d.Namespace, d.Name)
	if err != nil {
		return nil, err
	}
	var list v1alpha1.ClusterCanaryPolicyList
	if err := w.Client.List(ctx, &list); err != nil {
		return policy.AllEffective(canaries), nil //nolint:nilerr // what the statuses say still holds
	}
	if len(list.Items) == 0 {
		return policy.AllEffective(slices.DeleteFunc(canaries, generated)), nil
	}
	policies := fleet.ReadAll(list.Items)
	app, err := w.selected(ctx, policies, d, workload.PipelineGroupOf(d, func() workload.Template { return "" }) != nil)
	if err != nil {
		return policy.AllEffective(canaries), nil //nolint:nilerr // as above
	}
	app.HandWritten = slices.ContainsFunc(canaries, func(c v1alpha1.Canary) bool { return !generated(c) })
	if len(canaries) == 0 && app.NeedsCanary() && w.mayGenerate(ctx, d) {
		canaries = append(canaries, *app.Canary(nil))
	}
	var coming []v1alpha1.Canary
	for _, canary := range canaries {
		if next := app.Expect(&canary, fleet.WrittenOf(&canary), &d.Spec, policies); next != nil {
			coming = append(coming, *policy.Effective(next))
		}
	}
	return coming, nil
}

// completed returns a Canary that is being written with what it will inherit, as far as that can be read.
func (w Webhooks) completed(ctx context.Context, canary *v1alpha1.Canary, d *appsv1.Deployment) *v1alpha1.Canary {
	var list v1alpha1.ClusterCanaryPolicyList
	_ = w.Client.List(ctx, &list) // it is only for advice
	app, _ := w.selected(ctx, fleet.ReadAll(list.Items), d, false)
	app.HandWritten = true
	return app.Complete(canary, int(ptr.Deref(d.Spec.Replicas, 1)))
}

// mayGenerate is false where the Canary's name is taken, or Flagger has the Deployment.
func (w Webhooks) mayGenerate(ctx context.Context, d *appsv1.Deployment) bool {
	primary := metadataOf(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	flagger := w.Client.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: d.Name + fleet.PrimarySuffix}, primary) == nil && fleet.TraitsOf(primary, false).Primary
	return !flagger && apierrors.IsNotFound(w.Client.Get(ctx, client.ObjectKeyFromObject(d), &v1alpha1.Canary{}))
}

func generated(canary v1alpha1.Canary) bool { return fleet.WrittenOf(&canary).Generated }

// mostAdvised bounds the Canaries that are looked at for advice, so that the webhook answers in time.
const mostAdvised = 100

func handWritten() client.ListOption {
	lacksLabel, _ := labels.Parse("!" + fleet.GeneratedLabel) // it is a constant
	return client.MatchingLabelsSelector{Selector: lacksLabel}
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}
