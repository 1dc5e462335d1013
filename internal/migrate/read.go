package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reader remembers which kinds the cluster lacks, since asking for one of those costs a round of discovery.
type reader struct {
	client.Client
	mappings map[kind]*meta.RESTMapping
}

// mapping is nil for a kind that the cluster lacks.
func (r reader) mapping(k kind) (*meta.RESTMapping, error) {
	if mapping, known := r.mappings[k]; known {
		return mapping, nil
	}
	mapping, err := r.RESTMapper().RESTMapping(k.groupKind())
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	r.mappings[k] = mapping
	return mapping, nil
}

func (r reader) read(ctx context.Context, options Options) (Observed, error) {
	seen, in := Observed{namespace: options.Namespace, objects: map[kind][]*object{}}, client.InNamespace(options.Namespace)
	if mapping, err := r.mapping(kindCanary); err != nil {
		return seen, err
	} else if mapping == nil {
		return seen, errors.New("this cluster does not have Haldane; install it first")
	}
	needed := []kind{kindCanary, kindTemplate, kindDeployment, kindReplicaSet, kindPod, kindService, kindConfigMap, kindHPA, kindNetwork}
	optional := slices.Concat([]kind{kindRollout, kindFlagger, kindClusterTemplate, kindScaledObject, kindBudget, kindSecret}, editedRoutes(), otherRoutes(), servicePolicies())
	for _, k := range slices.Concat(needed, optional) {
		if err := r.list(ctx, seen, k, in); apierrors.IsForbidden(err) && slices.Contains(optional, k) {
			seen.unread = append(seen.unread, k)
		} else if err != nil {
			return seen, err
		}
	}
	if err := r.get(ctx, seen, ref{Kind: kindConfigMap, Name: recordName(options.Name)}); err != nil {
		return seen, err
	}
	for _, peer := range []*object{seen.get(kindRollout, options.Name), seen.get(kindFlagger, options.Name)} {
		if peer != nil {
			return seen, errors.Join(r.readTemplates(ctx, seen, peer), r.readConfig(ctx, seen, peer), r.readSyncers(ctx, seen))
		}
	}
	return seen, nil
}

// list takes only the metadata of the kinds that are large or secret.
func (r reader) list(ctx context.Context, seen Observed, k kind, options ...client.ListOption) error {
	mapping, err := r.mapping(k)
	if mapping == nil {
		return err
	}
	var list client.ObjectList = &unstructured.UnstructuredList{}
	if k == kindPod || k == kindConfigMap || k == kindSecret {
		list = &metav1.PartialObjectMetadataList{}
	}
	kind := mapping.GroupVersionKind
	list.GetObjectKind().SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := r.List(ctx, list, options...); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
		if err == nil {
			o := &object{Object: content}
			o.SetGroupVersionKind(kind)
			seen.objects[k] = append(seen.objects[k], o)
		}
		return err
	})
}

// get adds an object, if it exists.
func (r reader) get(ctx context.Context, seen Observed, wanted ref) error {
	mapping, err := r.mapping(wanted.Kind)
	if mapping == nil {
		return err
	}
	o := &object{}
	o.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := r.Get(ctx, client.ObjectKey{Namespace: cmp.Or(wanted.Namespace, seen.namespace), Name: wanted.Name}, o); err != nil {
		return client.IgnoreNotFound(err)
	}
	seen.add(o)
	return nil
}

// unlessForbidden is for an object whose absence the plan reports, with the cure.
func unlessForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (r reader) readTemplates(ctx context.Context, seen Observed, peer *object) error {
	// Each template that is read may add to the list.
	for i := 0; i < len(seen.templatesOf(peer)); i++ {
		if err := unlessForbidden(r.get(ctx, seen, seen.templatesOf(peer)[i])); err != nil {
			return err
		}
	}
	return nil
}

// readConfig reads Flagger's copies of ConfigMaps and Secrets, and their originals.
func (r reader) readConfig(ctx context.Context, seen Observed, peer *object) error {
	name := text(peer, "spec.targetRef.name")
	d, old := seen.get(kindDeployment, name), seen.get(kindDeployment, name+primary)
	if d == nil || old == nil {
		return nil
	}
	for copied, original := range originalsOf(d, old) {
		for _, name := range []string{copied.Name, original} {
			if err := r.get(ctx, seen, ref{Kind: kind(copied.Kind), Name: name}); err != nil {
				return fmt.Errorf("the app's config cannot be compared with Flagger's copy of it: %w", err)
			}
		}
	}
	return nil
}

func (r reader) readSyncers(ctx context.Context, seen Observed) error {
	var read []ref
	for _, o := range seen.all(slices.Concat([]kind{kindRollout, kindFlagger, kindDeployment, kindService, kindHPA, kindScaledObject, kindDestinationRule}, editedRoutes())...) {
		syncer, found := syncerOf(o)
		if !found || slices.Contains(read, syncer) {
			continue
		}
		read = append(read, syncer)
		var err error
		if syncer.Kind == kindApplication {
			err = r.list(ctx, seen, kindApplication, client.MatchingFields{"metadata.name": syncer.Name})
		} else {
			err = r.get(ctx, seen, syncer)
		}
		if err := unlessForbidden(err); err != nil {
			return err
		}
	}
	return nil
}
