package survey

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ListOnce returns a client that lists each kind once in a namespace, so that many apps do not each read all their neighbours.
// The items share their maps and slices, and must not be changed. It is for one goroutine.
func ListOnce(c client.Client) client.Client { return listOnce{c, map[listKey]listed{}} }

type listOnce struct {
	client.Client
	lists map[listKey]listed
}

type listKey struct {
	goType    reflect.Type
	kind      schema.GroupVersionKind
	namespace string
}

type listed struct {
	items []runtime.Object
	err   error
}

func (l listOnce) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	o := (&client.ListOptions{LabelSelector: labels.Everything()}).ApplyOptions(options)
	if o.FieldSelector != nil || o.Limit > 0 {
		return l.Client.List(ctx, list, options...)
	}
	key := listKey{reflect.TypeOf(list), list.GetObjectKind().GroupVersionKind(), o.Namespace}
	all, found := l.lists[key]
	if !found {
		whole := list.DeepCopyObject().(client.ObjectList)
		if all.err = l.Client.List(ctx, whole, client.InNamespace(o.Namespace)); all.err == nil {
			all.items, all.err = meta.ExtractList(whole)
		}
		l.lists[key] = all
	}
	if all.err != nil {
		return all.err
	}
	var matching []runtime.Object
	for _, item := range all.items {
		if o.LabelSelector.Empty() || o.LabelSelector.Matches(labels.Set(item.(client.Object).GetLabels())) {
			matching = append(matching, item)
		}
	}
	return meta.SetList(list, matching)
}
