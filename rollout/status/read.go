package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Read takes the Canary first. If its status then fits the Deployment's template, it is about that template.
// With an error, it returns as much as it could read.
func Read(ctx context.Context, from client.Reader, namespace string, target Target) (a App, err error) {
	a = App{Target: target, Namespace: namespace}
	if a.Canary, err = findCanary(ctx, from, namespace, target); err != nil {
		return a, err
	}
	if a.Canary != nil && a.Canary.Status.Rollout != "" {
		a.Rollout, err = Find[v1alpha1.Rollout](ctx, from, namespace, a.Canary.Status.Rollout)
	}
	err = errors.Join(err, a.readDeployment(ctx, from), a.readReleases(ctx, from))
	return a, err
}

// Find returns nil for an object that does not exist.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, from client.Reader, namespace, name string) (*T, error) {
	object := P(new(T))
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func findCanary(ctx context.Context, from client.Reader, namespace string, target Target) (*v1alpha1.Canary, error) {
	if target.Canary != "" {
		canary, err := Find[v1alpha1.Canary](ctx, from, namespace, target.Canary)
		return policy.Effective(canary), err
	}
	all, err := ReadCanaries(ctx, from, namespace)
	claimants := slices.DeleteFunc(all, func(c v1alpha1.Canary) bool { return c.Spec.Deployment != target.Deployment })
	if len(claimants) == 0 {
		return nil, client.IgnoreNotFound(err)
	}
	return new(slices.MinFunc(claimants, OlderCanary)), nil
}

// ReadCanaries lists those of one namespace, or of all, with what they inherit.
func ReadCanaries(ctx context.Context, from client.Reader, namespace string) ([]v1alpha1.Canary, error) {
	var list v1alpha1.CanaryList
	err := from.List(ctx, &list, client.InNamespace(namespace))
	return policy.AllEffective(list.Items), notInstalled(err)
}

// ReadRollouts lists a Deployment's attempts, or with none named, everyone's, oldest first. They outlive their Canary.
func ReadRollouts(ctx context.Context, from client.Reader, namespace, deployment string) ([]v1alpha1.Rollout, error) {
	options := []client.ListOption{client.InNamespace(namespace)}
	if deployment != "" {
		options = append(options, client.MatchingFields{"spec.deployment": deployment})
	}
	var list v1alpha1.RolloutList
	err := from.List(ctx, &list, options...)
	slices.SortFunc(list.Items, func(a, b v1alpha1.Rollout) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Spec.Deployment, b.Spec.Deployment),
			cmp.Compare(a.Spec.Attempt, b.Spec.Attempt))
	})
	return list.Items, notInstalled(err)
}

// notInstalled explains the NotFound that a list or a create gets where the CRDs are missing.
func notInstalled(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w; is Haldane installed in this cluster?", err)
	}
	return err
}

// FindDeployment returns nil for one that does not exist. It reads it raw,
// since a revision covers the fields that this build does not know.
func FindDeployment(ctx context.Context, from client.Reader, namespace, name string) (*unstructured.Unstructured, error) {
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, raw); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return raw, nil
}

func (a *App) readDeployment(ctx context.Context, from client.Reader) error {
	raw, err := FindDeployment(ctx, from, a.Namespace, a.DeploymentName())
	if raw == nil {
		a.DeploymentMissing = err == nil
		return err
	}
	return a.takeDeployment(ctx, from, raw)
}

// takeDeployment also reads the groups, where a pipeline runs them.
func (a *App) takeDeployment(ctx context.Context, from client.Reader, raw *unstructured.Unstructured) (err error) {
	a.Template, a.Deployment = workload.TemplateOf(raw.Object), &appsv1.Deployment{}
	a.Approval, _ = hold.ReadApproval(raw.GetUID(), raw.GetAnnotations())
	if a.Approval.InSnapshot() {
		a.snapshot, _ = ReadApproved(ctx, from, raw) // all else can be shown without it
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, a.Deployment); err != nil || !a.Piped() {
		return err
	}
	a.Groups.Canary, err = FindDeployment(ctx, from, a.Namespace, workload.PipelineGroupName(raw.GetName(), rollout.Canary))
	if err != nil {
		return err
	}
	a.Groups.Control, err = FindDeployment(ctx, from, a.Namespace, workload.PipelineGroupName(raw.GetName(), rollout.Control))
	return err
}

// readReleases takes a refusal for none, since whoever may not see Releases does not push any.
func (a *App) readReleases(ctx context.Context, from client.Reader) error {
	var list v1alpha1.ReleaseList
	err := from.List(ctx, &list, client.InNamespace(a.Namespace), client.MatchingFields{"spec.deployment": a.DeploymentName()})
	if apierrors.IsForbidden(err) {
		return nil
	}
	a.Releases = list.Items
	slices.SortFunc(a.Releases, func(x, y v1alpha1.Release) int { return cmp.Compare(x.Spec.Sequence, y.Spec.Sequence) })
	return client.IgnoreNotFound(err)
}

// ReadHistory adds all the attempts that are kept.
func (a *App) ReadHistory(ctx context.Context, from client.Reader) (err error) {
	a.History, err = ReadRollouts(ctx, from, a.Namespace, a.DeploymentName())
	slices.Reverse(a.History)
	return err
}

// ReadReplicaSets adds the templates that are retained. It relies on the groups' pods having the labels of main's.
func (a *App) ReadReplicaSets(ctx context.Context, from client.Reader) error {
	sets := rawList("ReplicaSet")
	if err := a.listSelected(ctx, from, sets); err != nil {
		return err
	}
	a.retained, a.owners = map[string]workload.Template{}, map[string]string{}
	for _, set := range sets.Items {
		owner, template := controllerOf(&set), podconfig.TemplateOf(&set)
		a.owners[set.GetName()] = owner
		if owner == a.DeploymentName() {
			a.retained[template.Name()] = template
		}
	}
	return nil
}

// listSelected lists what the Deployment's selector matches, which is nothing where there is no Deployment.
func (a *App) listSelected(ctx context.Context, from client.Reader, list client.ObjectList) error {
	if a.Deployment == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(a.Deployment.Spec.Selector)
	if err != nil {
		return err
	}
	return from.List(ctx, list, &client.ListOptions{Namespace: a.Namespace, LabelSelector: selector})
}

func rawList(kind string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind + "List"))
	return list
}

// ReadAll reads every Canary and every orphan of one namespace, or of all. It leaves their Rollouts and Releases out.
func ReadAll(ctx context.Context, from client.Reader, namespace string) (apps []App, err error) {
	canaries, err := ReadCanaries(ctx, from, namespace)
	if err != nil {
		return nil, err
	}
	list := rawList("Deployment")
	options := []client.ListOption{client.InNamespace(namespace)}
	// An observed Deployment has no label of Haldane's, and each would take a request of its own.
	if !slices.ContainsFunc(canaries, func(c v1alpha1.Canary) bool { return c.Status.State == v1alpha1.StateObserving }) {
		options = append(options, client.MatchingLabels{hold.Label: hold.Managed})
	}
	if err := from.List(ctx, list, options...); err != nil {
		return nil, err
	}
	managed := map[client.ObjectKey]*unstructured.Unstructured{}
	for _, raw := range list.Items {
		managed[client.ObjectKeyFromObject(&raw)] = &raw
	}
	unclaimed := maps.Clone(managed)
	for _, canary := range canaries {
		a := App{Namespace: canary.Namespace, Canary: &canary}
		key := client.ObjectKey{Namespace: a.Namespace, Name: a.DeploymentName()}
		delete(unclaimed, key)
		if raw := managed[key]; raw != nil {
			err = a.takeDeployment(ctx, from, raw)
		} else {
			err = a.readDeployment(ctx, from)
		}
		if err != nil {
			return nil, err
		}
		apps = append(apps, a)
	}
	for key, raw := range unclaimed {
		a := App{Namespace: key.Namespace, Target: Target{Deployment: key.Name}}
		if err := a.takeDeployment(ctx, from, raw); err != nil {
			return nil, err
		}
		if a.Orphaned() {
			apps = append(apps, a)
		}
	}
	slices.SortStableFunc(apps, func(a, b App) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.DeploymentName(), b.DeploymentName()))
	})
	return apps, nil
}

// ReadRemains reads the Canaries, and what carries Haldane's label. It works without the CRDs too.
func ReadRemains(ctx context.Context, from client.Reader, namespace string) (Remains, error) {
	canaries, err := ReadCanaries(ctx, from, namespace)
	if err != nil && !meta.IsNoMatchError(err) {
		return Remains{}, err
	}
	var deployments appsv1.DeploymentList
	var services corev1.ServiceList
	in, labelled := client.InNamespace(namespace), client.HasLabels{hold.Label}
	err = errors.Join(from.List(ctx, &deployments, in, labelled), from.List(ctx, &services, in, labelled))
	remains := remainsOf(canaries, deployments.Items, services.Items)
	for _, canary := range canaries {
		if canary.Status.State != v1alpha1.StateRolledBack {
			continue
		}
		// Pods that have read a rejected ConfigMap would keep it once the daemon is gone. Whoever may not see that does not wait for it.
		if r, _ := Find[v1alpha1.Rollout](ctx, from, canary.Namespace, canary.Status.Rollout); r != nil && r.Status.Restart != nil {
			remains.Busy[canary.Namespace+"/"+canary.Spec.Deployment] = true
		}
	}
	return remains, err
}
