package groups

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
)

// policyCopy is one that a group's Service needs, or has, or both.
type policyCopy struct {
	kind cluster.PolicyKind
	role rollout.Role
	// needed has no name where the copy is to go.
	needed backend.Copy
	made   *cluster.Policy
}

func (c policyCopy) fits() bool {
	return c.made != nil && c.needed.Name != "" && c.needed.MadeAs(&c.made.Policy)
}

// ReadServices is ServicesOf with the policies that name the user's Service, where a route leads to that.
func ReadServices(ctx context.Context, a *cluster.App, r policy.Routing) Services {
	s := ServicesOf(a, r)
	if !s.routed {
		return s
	}
	names := s.names()
	var unreadable rollout.Cause
	for _, kind := range a.Cluster.Policies(ctx, r.Traffic.GatewayAPI != nil) {
		if kind.Err != nil {
			// A kind that is not served yet has no policies.
			if !apierrors.IsNotFound(kind.Err) {
				unreadable = cmp.Or(unreadable, kind.Unreadable(names, kind.Err))
			}
			a.Host.WakeAfter(cluster.RouterPoll)
			continue
		}
		needed, cannot := kind.Cover(names, kind.Naming(names))
		copies := s.pair(kind, needed)
		s.copies, s.Obstacle = append(s.copies, copies...), cmp.Or(s.Obstacle, cannot, s.try(ctx, names, copies))
	}
	s.Obstacle = cmp.Or(s.Obstacle, unreadable, s.unshareable())
	return s
}

// pair puts the copies that are needed together with those that exist. Those that are to go come last.
func (s Services) pair(kind cluster.PolicyKind, needed []backend.Copy) (copies []policyCopy) {
	made := copiesOf(s.app, kind)
	for _, role := range cluster.ServedRoles() {
		for _, c := range needed {
			if c.Service != s.Name(role) {
				continue
			}
			copies = append(copies, policyCopy{kind: kind, role: role, needed: c})
			if i := slices.IndexFunc(made, func(p *cluster.Policy) bool { return p.Name == c.Name }); i >= 0 {
				copies[len(copies)-1].made = made[i]
				made = slices.Delete(made, i, i+1)
			}
		}
		for _, p := range made {
			if len(p.Targets) > 0 && p.Targets[0].Service == s.Name(role) && p.DeletionTimestamp == nil {
				copies = append(copies, policyCopy{kind: kind, role: role, made: p})
			}
		}
	}
	return copies
}

// try says why a copy that is still to be written would be refused.
func (s Services) try(ctx context.Context, names backend.Services, copies []policyCopy) rollout.Cause {
	for _, c := range copies {
		original := s.original(c)
		if original == nil || c.fits() {
			continue
		}
		if refusal := s.app.Cluster.Try(ctx, original, func() (*unstructured.Unstructured, error) { return s.render(ctx, c) }); refusal != nil {
			s.app.Host.WakeAfter(cluster.RouterPoll)
			return c.kind.Unwritable(names, c.needed.Of, refusal)
		}
	}
	return rollout.Cause{}
}

// original is nil for a copy that is to go.
func (s Services) original(c policyCopy) *cluster.Policy {
	if c.needed.Of == nil || s.app.Main == nil {
		return nil
	}
	return c.kind.Get(s.app.Namespace, c.needed.Of.Name)
}

// render fetches the original, since the cache has no specs.
func (s Services) render(ctx context.Context, c policyCopy) (*unstructured.Unstructured, error) {
	original, err := s.app.Client.Fetch(ctx, c.kind.GVK(), c.needed.Of.Name)
	if err != nil {
		return nil, err
	}
	spec, _ := original.Object["spec"].(map[string]any)
	copied := NewObject(s.app, c.kind.GVK(), c.needed.Name, c.role, nil, c.kind.Retarget(spec, s.app.Namespace, s.Users, c.needed.Service))
	copied.SetLabels(labels.Merge(copied.GetLabels(), c.needed.Of.Labels))
	return copied, nil
}

// covered reports whether a group's Service has just the copies that it needs, and since when.
func (s Services) covered(role rollout.Role) (covered bool, since time.Time) {
	for _, c := range s.copies {
		switch {
		case c.role != role:
		case !c.fits():
			return false, time.Time{}
		case c.made.Since.After(since):
			since = c.made.Since
		}
	}
	return true, since
}

// cover makes, mends and removes a group's copies.
func (s Services) cover(ctx context.Context, role rollout.Role) error {
	var errs []error
	for _, c := range s.copies {
		switch original := s.original(c); {
		case c.role != role || c.fits():
		case c.needed.Name == "":
			errs = append(errs, s.app.Client.Remove(ctx, c.kind.GVK(), c.made))
		case original != nil:
			err := s.write(ctx, c)
			original.NoteRefusal(err)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (s Services) write(ctx context.Context, c policyCopy) error {
	copied, err := s.render(ctx, c)
	switch {
	case err != nil:
		return err
	case c.made == nil:
		return s.app.Client.Create(ctx, copied)
	}
	// The router may have put a finalizer on it.
	stored, err := s.app.Client.Fetch(ctx, c.kind.GVK(), c.made.Name)
	if err != nil {
		return err
	}
	stored.Object["spec"] = copied.Object["spec"]
	stored.SetLabels(copied.GetLabels())
	return s.app.Client.Update(ctx, stored)
}

func copiesOf(a *cluster.App, kind cluster.PolicyKind) []*cluster.Policy {
	return cluster.ByAge(kind.ByKey(cluster.OfGroups(a.Namespace, a.Name)))
}

// eachCopy yields the app's copies that have not been deleted, of any kind.
func eachCopy(a *cluster.App, yield func(cluster.PolicyKind, *cluster.Policy)) {
	for _, kind := range a.Cluster.WatchedPolicies() {
		for _, p := range copiesOf(a, kind) {
			if p.DeletionTimestamp == nil {
				yield(kind, p)
			}
		}
	}
}
