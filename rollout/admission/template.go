package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// steering is the right to give a command to these Canaries. The empty name is all of them.
func steering(verb string, canaries ...string) (needed rights) {
	for _, name := range canaries {
		needed.add(schema.GroupResource{Group: v1alpha1.Group, Resource: "canaries"}, name, verb)
	}
	return needed
}

// editingEveryApp is as good as the right to promote, since it can take an analysis away or ship a hot fix.
// A GitOps tool's role may have it, and none of Haldane's own verbs.
func editingEveryApp() rights {
	needed := steering("patch", "")
	needed.add(appsv1.Resource("deployments"), "", "patch")
	return needed
}

// authoriseRules lets a template or a schedule be written only by someone who could do by hand what it decides.
func (w Webhooks) authoriseRules(ctx context.Context, request Request) Response {
	raw, written := request.Object.Raw, &unstructured.Unstructured{}
	if request.Operation == admissionv1.Delete {
		raw = request.OldObject.Raw
	}
	if err := json.Unmarshal(raw, written); err != nil {
		return malformed(err)
	}
	verb := "promote"
	if request.Kind.Kind == "ClusterSchedule" {
		verb = "override"
	}
	lacking, err := w.authorLacks(ctx, request, steering(verb, ""))
	if len(lacking) > 0 && verb == "promote" {
		lacking, err = w.authorLacks(ctx, request, editingEveryApp())
	}
	switch {
	case err != nil:
		return failed(err)
	case len(lacking) == 0 && request.Operation != admissionv1.Update:
		return Allowed()
	case len(lacking) == 0:
		unstructured.RemoveNestedField(written.Object, "metadata", "annotations", policy.OnlyForKey)
		return Patched(raw, written)
	case request.Namespace == "":
		return Denied(fmt.Sprintf("a %s can affect rollouts in every namespace, and %s may not %s them; "+
			"ask for the RBAC verb %[3]q on canaries.%s in the whole cluster", request.Kind.Kind, request.UserInfo.Username, verb, v1alpha1.Group))
	}
	return w.authoriseForEachCanary(ctx, request, written)
}

// authoriseForEachCanary is for an author who may not promote all of the namespace's Canaries.
func (w Webhooks) authoriseForEachCanary(ctx context.Context, request Request, written *unstructured.Unstructured) Response {
	name, deleting := written.GetName(), request.Operation == admissionv1.Delete
	hides, err := w.isShared(ctx, name)
	if err != nil {
		return failed(err)
	}
	if deleting && !hides {
		return Allowed() // that blocks its Canaries, and approves nothing
	}
	users, err := w.canariesUsing(ctx, request.Namespace, name)
	if err != nil {
		return failed(err)
	}
	lacking, err := w.authorLacks(ctx, request, steering("promote", users...))
	_, limited := written.GetAnnotations()[policy.OnlyForKey]
	cure := fmt.Sprintf(`ask for the RBAC verb "promote" on canaries.%s, or have someone who has it make the change`, v1alpha1.Group)
	switch user := request.UserInfo.Username; {
	case err != nil:
		return failed(err)
	case len(lacking) > 0:
		return Denied(fmt.Sprintf("the AnalysisTemplate %s decides whether a Canary is promoted, and %s may not %s; %s", name, user, strings.Join(lacking, ", "), cure))
	case deleting && limited:
		return Allowed()
	case hides && (deleting || len(users) == 0):
		return Denied(fmt.Sprintf("the AnalysisTemplate %s overrides a built-in or cluster template for every Canary in the namespace, "+
			"and %s may not promote them; %s", name, user, cure))
	}
	annotated := metav1.ObjectMeta{Annotations: written.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&annotated, policy.OnlyForKey, strings.Join(users, ","))
	written.SetAnnotations(annotated.Annotations)
	return Patched(request.Object.Raw, written, fmt.Sprintf("you may not promote every Canary in the namespace, so any other Canary that starts to use this template "+
		"is blocked until someone who may promote it removes the template's annotation %s", policy.OnlyForKey))
}

// isShared reports whether a built-in or cluster template has the name.
func (w Webhooks) isShared(ctx context.Context, name string) (bool, error) {
	if name == "" || name == template.Auto || template.BuiltIn(name) != nil {
		return name != "", nil
	}
	err := w.Client.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.ClusterAnalysisTemplate{})
	return err == nil, client.IgnoreNotFound(err)
}

func (w Webhooks) canariesUsing(ctx context.Context, namespace, name string) (users []string, err error) {
	var all v1alpha1.CanaryList
	err = w.Client.List(ctx, &all, client.InNamespace(namespace))
	for _, canary := range policy.AllEffective(all.Items) {
		if settings, _ := policy.ReadCanary(&canary); settings.Uses(name) {
			users = append(users, canary.Name)
		}
	}
	return users, err
}
