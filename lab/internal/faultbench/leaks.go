package faultbench

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// clearingUp is how long what is left after a rollout may take to go.
const clearingUp = 30 * time.Second

// findLeaks looks at the shop at rest, while it is still managed.
func (a *app) findLeaks(ctx context.Context) error { return a.noteLeaks(ctx, true) }

// remove takes a rejected release back, deletes the Canary, and looks again.
func (a *app) remove(ctx context.Context) error {
	for _, r := range a.replicas {
		r.KillAtWrites("", nil)
	}
	if err := inOrder(release(strings.TrimPrefix(a.shop.Image, "shop:")), says("Approved"))(a, ctx); err != nil {
		return err
	}
	if err := a.request("DELETE", canaries, "shop").Do(ctx).Error(); err != nil {
		return err
	}
	if len(a.result.Leaks) > 0 {
		return nil
	}
	return a.noteLeaks(ctx, false)
}

func (a *app) noteLeaks(ctx context.Context, managed bool) error {
	err := wait.PollUntilContextTimeout(ctx, time.Second, clearingUp, true, func(context.Context) (bool, error) {
		now, err := a.objects(ctx)
		a.result.Leaks = leaks(a.found, now, int(a.shop.Replicas), managed)
		return len(a.result.Leaks) == 0, err
	})
	if wait.Interrupted(err) && len(a.result.Leaks) > 0 {
		return nil
	}
	return err
}

// leaks lists what Haldane has left behind. While the app is managed, its Deployment and Services keep their marks, and it may be held.
func leaks(found, now objects, replicas int, managed bool) (left []string) {
	podCount := 0
	for _, name := range slices.Sorted(maps.Keys(now)) {
		object, kind := now[name], now[name].GetKind()
		note := func(what string) { left = append(left, name+" "+what) }
		if kind == "Pod" {
			podCount++
		}
		switch before := found[name]; {
		case object.GetLabels()[groupLabel] != "" || before == nil && kind != "Pod" && kind != "ReplicaSet":
			note("is still there")
		case kind == "Pod" || kind == "ReplicaSet":
		case claimed(object):
			note("has fields of its spec that Haldane claims")
		case kind != "Deployment":
			if !reflect.DeepEqual(written(before, false), written(object, managed && kind == "Service")) {
				note("is not as it was found")
			}
		case !managed && marked(object):
			note("has Haldane's marks, or is paused")
		}
	}
	if podCount != replicas {
		left = append(left, fmt.Sprintf("there are %d pods, and not %d", podCount, replicas))
	}
	return left
}

func claimed(object *unstructured.Unstructured) bool {
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == "haldane" && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:spec"`) {
			return true
		}
	}
	return false
}

// written leaves out a Service's address, which it loses when it is deleted.
func written(object *unstructured.Unstructured, guarded bool) []any {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(annotations, object.GetAnnotations())
	if guarded {
		delete(labels, hold.Label)
		delete(annotations, hold.ManagedFor)
	}
	spec, _, _ := unstructured.NestedMap(object.Object, "spec")
	delete(spec, "clusterIP")
	delete(spec, "clusterIPs")
	return []any{spec, labels, annotations}
}

func marked(deployment *unstructured.Unstructured) bool {
	paused, _, _ := unstructured.NestedBool(deployment.Object, "spec", "paused")
	return paused || deployment.GetLabels()[hold.Label] != "" ||
		slices.ContainsFunc(slices.Collect(maps.Keys(deployment.GetAnnotations())), func(key string) bool { return strings.HasPrefix(key, "haldane.dev/") })
}
