package status

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// pageSize bounds the memory that a list takes, here and in the API server.
const pageSize = 500

// Each lists the objects of one namespace, or of all, a page at a time.
func Each[L any, P interface {
	*L
	client.ObjectList
}, T runtime.Object](ctx context.Context, from client.Reader, namespace string, visit func(T)) error {
	return eachOf(ctx, from, namespace, func() client.ObjectList { return P(new(L)) }, visit)
}

func eachOf[T runtime.Object](ctx context.Context, from client.Reader, namespace string, newList func() client.ObjectList, visit func(T)) error {
	for next := ""; ; {
		page := newList()
		if err := from.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return notInstalled(err)
		}
		err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error { visit(item.(T)); return nil })
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
}

// OlderCanary orders two Canaries of one Deployment. The first manages it.
func OlderCanary(a, b v1alpha1.Canary) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// AppLabels are what a selector of apps goes by: the Deployment's labels, and over them its Canary's.
func AppLabels(deployment map[string]string, canary *v1alpha1.Canary) labels.Set {
	return labels.Merge(deployment, canary.Labels)
}

// Listing is one look at all the apps of a namespace or a cluster. It takes the same requests however many there are.
type Listing struct {
	// Canaries are in the API server's order, by namespace and name.
	Canaries []*v1alpha1.Canary
	// byName and byDeployment index them.
	byName, byDeployment map[client.ObjectKey]*v1alpha1.Canary
	deployments          map[client.ObjectKey]*unstructured.Unstructured
	releases             map[client.ObjectKey][]v1alpha1.Release
}

// ReadListing takes the Canaries first, as Read does.
func ReadListing(ctx context.Context, from client.Reader, namespace string) (*Listing, error) {
	l := &Listing{
		byName: map[client.ObjectKey]*v1alpha1.Canary{}, byDeployment: map[client.ObjectKey]*v1alpha1.Canary{},
		deployments: map[client.ObjectKey]*unstructured.Unstructured{}, releases: map[client.ObjectKey][]v1alpha1.Release{},
	}
	if err := Each[v1alpha1.CanaryList](ctx, from, namespace, func(c *v1alpha1.Canary) {
		c, key := policy.Effective(c), client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.Deployment}
		l.Canaries, l.byName[client.ObjectKeyFromObject(c)] = append(l.Canaries, c), c
		if rival := l.byDeployment[key]; rival == nil || OlderCanary(*c, *rival) < 0 {
			l.byDeployment[key] = c
		}
	}); err != nil {
		return nil, err
	}
	if err := eachOf(ctx, from, namespace, func() client.ObjectList { return rawList("Deployment") }, func(d *unstructured.Unstructured) {
		d.SetManagedFields(nil)
		l.deployments[client.ObjectKeyFromObject(d)] = d
	}); err != nil {
		return nil, err
	}
	err := Each[v1alpha1.ReleaseList](ctx, from, namespace, func(r *v1alpha1.Release) {
		key := client.ObjectKey{Namespace: r.Namespace, Name: r.Spec.Deployment}
		l.releases[key] = append(l.releases[key], *r)
	})
	if apierrors.IsForbidden(err) {
		return l, nil // whoever may not see Releases does not push any
	}
	return l, client.IgnoreNotFound(err)
}

// Labels are those of a Canary's app.
func (l *Listing) Labels(canary *v1alpha1.Canary) labels.Set {
	var own map[string]string
	if d := l.deployments[client.ObjectKey{Namespace: canary.Namespace, Name: canary.Spec.Deployment}]; d != nil {
		own = d.GetLabels()
	}
	return AppLabels(own, canary)
}

// App is Read from the listing. It asks for the Rollout only if the Canary has changed since the look before, which may be zero.
func (l *Listing) App(ctx context.Context, from client.Reader, namespace string, target Target, before App) (a App, err error) {
	a = App{Target: target, Namespace: namespace, Canary: l.byName[client.ObjectKey{Namespace: namespace, Name: target.Canary}]}
	if target.Canary == "" {
		a.Canary = l.byDeployment[client.ObjectKey{Namespace: namespace, Name: target.Deployment}]
	}
	switch {
	case a.Canary == nil || a.Canary.Status.Rollout == "":
	case before.Canary != nil && before.Canary.ResourceVersion == a.Canary.ResourceVersion:
		a.Rollout = before.Rollout
	default:
		if a.Rollout, err = Find[v1alpha1.Rollout](ctx, from, namespace, a.Canary.Status.Rollout); err != nil {
			return a, err
		}
	}
	key := client.ObjectKey{Namespace: namespace, Name: a.DeploymentName()}
	a.Releases = slices.SortedFunc(slices.Values(l.releases[key]), func(x, y v1alpha1.Release) int { return cmp.Compare(x.Spec.Sequence, y.Spec.Sequence) })
	if a.DeploymentMissing = l.deployments[key] == nil; a.DeploymentMissing {
		return a, nil
	}
	err = a.takeDeployment(ctx, from, l.deployments[key])
	return a, err
}
