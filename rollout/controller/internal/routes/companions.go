package routes

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// companion is a route of Haldane's own, such as a canary Ingress, that a split needs, or has, or both.
type companion struct {
	// of is a route of the user's with the same kind.
	of     route
	needed *unstructured.Unstructured
	made   *cluster.Route
}

// companions puts those that a split needs together with those that exist. Those that are to go come first,
// since ingress-nginx refuses a second canary for a path.
func (s Set) companions(split rollout.Split) (all []companion) {
	for _, r := range s.routes {
		for _, made := range r.companionsOf(s.app) {
			if !slices.ContainsFunc(all, func(c companion) bool { return c.made == made }) {
				all = append(all, companion{of: r, made: made})
			}
		}
	}
	if split == (rollout.Split{}) || !s.routing.KeepsServices() {
		return all
	}
	for _, r := range s.existing() {
		for _, service := range r.services {
			object, asked := r.stored.Object(), s.splitFor(r, service, split)
			if r.router.Apply(object, asked) != nil {
				continue
			}
			needed := r.router.Companion(object, asked)
			if needed == nil {
				continue
			}
			all = slices.DeleteFunc(all, func(c companion) bool { return c.needed == nil && c.made.Name == needed.GetName() })
			c := companion{of: r, needed: needed}
			if made := r.all.Get(s.app.Namespace, needed.GetName()); made != nil && made.MadeFor == s.app.Name {
				c.made = made
			}
			all = append(all, c)
		}
	}
	return all
}

func (r route) companionsOf(a *cluster.App) []*cluster.Route {
	if r.all.Cache == nil {
		return nil
	}
	made := cluster.ByAge(r.all.ByKey(cluster.OfGroups(a.Namespace, a.Name)))
	return slices.DeleteFunc(made, func(made *cluster.Route) bool { return made.DeletionTimestamp != nil })
}

// annotations are the router's, with a note of them. Others that controllers add must stay.
func (c companion) annotations() map[string]string {
	note, _ := json.Marshal(slices.Sorted(maps.Keys(c.needed.GetAnnotations()))) // texts always encode
	return labels.Merge(c.needed.GetAnnotations(), labels.Set{backend.Annotation: string(note)})
}

// mended returns one that exists as it should be, or nil if it already is.
func (c companion) mended() *unstructured.Unstructured {
	object, mended := c.made.Object(), c.made.Object()
	annotations := object.GetAnnotations()
	var given []string
	_ = json.Unmarshal([]byte(annotations[backend.Annotation]), &given) // a damaged note lists none
	maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(given, key) })
	mended.SetAnnotations(labels.Merge(annotations, c.annotations()))
	if mended.Object["spec"] = c.needed.Object["spec"]; edit.Equal(object.Object, mended.Object) {
		return nil
	}
	return mended
}

// outOfSync names who is likeliest to have made one differ from what the split needs, if one does.
func (s Set) outOfSync(split rollout.Split) (writer string, differs bool) {
	for _, c := range s.companions(split) {
		switch {
		case c.of.stored == nil:
			return "whoever deleted " + c.of.String(), true
		case c.needed == nil || c.made == nil:
			return "another client", true
		case c.mended() != nil:
			return c.of.stored.Writer, true
		}
	}
	return "", false
}

// writeCompanions makes, mends and removes them.
func (s Set) writeCompanions(ctx context.Context, split rollout.Split) error {
	var errs []error
	for _, c := range s.companions(split) {
		switch {
		case c.needed == nil:
			errs = append(errs, s.app.Client.Remove(ctx, c.of.all.GVK, c.made))
		case c.made == nil:
			object := groups.NewObject(s.app, c.of.all.GVK, c.needed.GetName(), rollout.Canary, c.annotations(), c.needed.Object["spec"])
			errs = append(errs, s.app.Client.Create(ctx, object))
		default:
			errs = append(errs, s.mend(ctx, c))
		}
	}
	return errors.Join(errs...)
}

func (s Set) mend(ctx context.Context, c companion) error {
	mended := c.mended()
	if mended == nil {
		return nil
	}
	patch, err := route{stored: c.made}.patchTo(mended, nil)
	if err != nil {
		return err
	}
	return s.app.Client.Patch(ctx, c.of.all.GVK, c.made.Name, patch)
}
