package groups

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Services are the groups' own, main's included, which are made from one of the user's.
type Services struct {
	app *cluster.App
	// Users names that one.
	Users string
	// Obstacle says why the policies that name it cannot all be carried over.
	Obstacle rollout.Cause
	// Settling is how long a Service must have had its policies and a ready pod before a route names it.
	Settling time.Duration

	routed bool
	// byALB says that an ALB routes, which reaches pods by node ports unless it is told otherwise.
	byALB  bool
	copies []policyCopy
}

// ServicesOf are those that a routing needs or, without one, that jobs do. It knows nothing of their policies.
func ServicesOf(a *cluster.App, r policy.Routing) Services {
	return Services{app: a, Users: cmp.Or(r.Service, a.Settings.Service), routed: r.HasRoutes(), byALB: r.Traffic.ALB != nil}
}

// Name is that of a group's Service.
func (s Services) Name(role rollout.Role) string { return record.GroupName(s.Users, role) }

// Find returns the Service that has a group's name: as Haldane's own or as someone else's, if any does.
func (s Services) Find(role rollout.Role) (own, foreign *cluster.Service) {
	found := s.app.Cluster.Services.Get(s.app.Namespace, s.Name(role))
	if found != nil && found.MadeFor == s.app.Name {
		return found, nil
	}
	return nil, found
}

// Taken names a Service of someone else's that has one of the groups' names.
func (s Services) Taken() string {
	for _, role := range cluster.ServedRoles() {
		if _, foreign := s.Find(role); foreign != nil && (role != cluster.SharedRole || s.shares()) {
			return foreign.Name
		}
	}
	return ""
}

// OfAnotherApp reports whether Haldane has made Services of the groups' names for another Deployment.
func (s Services) OfAnotherApp() bool {
	return slices.ContainsFunc(cluster.ServedRoles(), func(role rollout.Role) bool {
		_, foreign := s.Find(role)
		return foreign != nil && foreign.MadeFor != ""
	})
}

// Served names the user's Services, besides the Canary's own, that the groups have Services for.
func Served(a *cluster.App) (names []string) {
	for _, s := range madeFor(a) {
		if s.MadeFrom != "" {
			names = append(names, s.MadeFrom)
		}
	}
	return names
}

// Selector is nil for main while it has no one ReplicaSet to be pinned to.
func Selector(a *cluster.App, role rollout.Role) map[string]string {
	if role == cluster.SharedRole {
		return labels.Merge(labels.Set{workload.OwnerLabel: string(a.Main.UID)}, a.Main.Spec.Selector.MatchLabels)
	}
	if role != cluster.MainRole {
		return map[string]string{workload.GroupLabel: string(role), workload.OwnerLabel: string(a.Main.UID)}
	}
	active := a.Active()
	if len(active) != 1 {
		return nil
	}
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	return labels.Merge(labels.Set{hash: active[0].PodLabels[hash]}, a.Main.Spec.Selector.MatchLabels)
}

// names has those of the groups that may get a Service.
func (s Services) names() backend.Services {
	canary := cmp.Or(s.app.Canary, &v1alpha1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: s.app.Namespace}})
	return policy.BackendServices(canary, s.app.Settings, s.Users)
}

// unfit lists the groups that need a Service, can have one, and lack the right one.
func (s Services) unfit() []rollout.Role {
	served := s.names().Groups
	return slices.DeleteFunc(cluster.ServedRoles(), func(role rollout.Role) bool {
		if !slices.Contains(served, s.Name(role)) {
			return true
		}
		selector := Selector(s.app, role)
		return selector == nil || s.Fits(role, selector)
	})
}

// Fits reports whether Put has nothing to do. A Service of someone else's needs only its policies.
func (s Services) Fits(role rollout.Role, selector map[string]string) bool {
	own, foreign := s.Find(role)
	covered, _ := s.covered(role)
	return covered && (foreign != nil || (own != nil && maps.Equal(own.Selector, selector) && s.alike(role, own)))
}

func (s Services) users() *cluster.Service {
	return s.app.Cluster.Services.Get(s.app.Namespace, s.Users)
}

// alike reports whether a group's Service is reached as the user's is.
func (s Services) alike(role rollout.Role, own *cluster.Service) bool {
	users, same := s.users(), equality.Semantic.DeepEqual
	if users == nil {
		return true
	}
	type inputs struct {
		own, users    *cluster.Service
		routed, byALB bool
	}
	samePort := func(x, y corev1.ServicePort) bool { return x == y || same(x, y) }
	return slices.EqualFunc(own.Ports, s.ports(users, role), samePort) &&
		cluster.Recall(s.app, [2]string{"alike", own.Name}, inputs{own, users, s.routed, s.byALB}, func() bool {
			return same(own.Backend, s.settings(users).Keeping(own.Backend))
		})
}

func (s Services) settings(users *cluster.Service) backend.Settings {
	if s.byALB && users.LoadBalancer {
		return users.Backend.Outside(users.NodeLocal)
	}
	if s.routed {
		return users.Backend
	}
	return users.Backend.Inside()
}

// Ready counts the pods behind a group's Service. While the split does not list it, they count only once it has settled.
func (s Services) Ready(role rollout.Role, service *cluster.Service, endpoints cluster.Kind[*cluster.EndpointSlice], split rollout.Split) int {
	ready, since := service.Ready(endpoints)
	listed := map[rollout.Role]bool{cluster.MainRole: split.Pinned, rollout.Canary: split.Canary, rollout.Control: split.Control}
	covered, coveredSince := s.covered(role)
	switch {
	case s.Obstacle.Reason == rollout.ReasonPolicyNotCopied:
		// The route returns to the user's Service, where the policy holds.
		return 0
	case listed[role] || s.app.Routing().Service == "":
		return ready
	case !covered || !s.Obstacle.IsZero():
		return 0
	}
	if left := max(time.Until(since.Add(s.Settling)), time.Until(coveredSince.Add(s.Settling))); left > 0 {
		s.app.Host.WakeAfter(left)
		return 0
	}
	return ready
}

// Observe fills in the Services' part of what is seen of the routes.
func (s Services) Observe(seen rollout.Routes, split rollout.Split) rollout.Routes {
	ready := func(role rollout.Role) int {
		if own, _ := s.Find(role); own != nil && maps.Equal(own.Selector, Selector(s.app, role)) {
			return s.Ready(role, own, s.app.Cluster.Endpoints, split)
		}
		return 0
	}
	seen.ServicesExist, seen.ServicesFit = len(madeFor(s.app)) > 0, len(s.unfit()) == 0
	eachCopy(s.app, func(cluster.PolicyKind, *cluster.Policy) { seen.ServicesExist = true })
	seen.Endpoints = rollout.Counts{Main: ready(cluster.MainRole), Canary: ready(rollout.Canary), Control: ready(rollout.Control)}
	if s.shares() && !s.Fits(cluster.SharedRole, Selector(s.app, cluster.SharedRole)) && !split.Control {
		// nginx can reach the control only through that Service.
		seen.Endpoints.Control = 0
	}
	return seen
}

// Fit creates or mends each that is needed.
func (s Services) Fit(ctx context.Context) error {
	var errs []error
	for _, role := range s.unfit() {
		errs = append(errs, s.Put(ctx, role, Selector(s.app, role)))
	}
	return errors.Join(errs...)
}

// Put gives a group a Service that is reached as the user's is, with its policies.
func (s Services) Put(ctx context.Context, role rollout.Role, selector map[string]string) (err error) {
	users := s.users()
	switch own, foreign := s.Find(role); {
	case foreign != nil || users == nil:
	case own == nil:
		err = s.create(ctx, role, users, selector)
	case !maps.Equal(own.Selector, selector) || !s.alike(role, own):
		err = s.mend(ctx, role, users, own, selector)
	}
	return errors.Join(err, s.cover(ctx, role))
}

func (s Services) create(ctx context.Context, role rollout.Role, users *cluster.Service, selector map[string]string) error {
	settings := s.settings(users)
	annotations := labels.Merge(settings.Annotations, labels.Set{workload.DeploymentAnnotation: s.app.Name, backend.Annotation: settings.String()})
	if s.Users != s.app.Settings.Service {
		annotations[workload.ServiceAnnotation] = s.Users
	}
	service := &corev1.Service{ObjectMeta: Metadata(s.app, s.Name(role), role, annotations), Spec: settings.Spec(selector, s.ports(users, role))}
	service.Labels = labels.Merge(service.Labels, settings.Labels)
	return s.app.Client.Create(ctx, service)
}

// mend writes only what has changed, and so leaves what routers and clouds have added.
func (s Services) mend(ctx context.Context, role rollout.Role, users, own *cluster.Service, selector map[string]string) error {
	describe := func(settings backend.Settings, note string, spec corev1.ServiceSpec) []byte {
		metadata := metav1.ObjectMeta{Labels: labels.Merge(settings.Labels, labels.Set{hold.Label: hold.Group})}
		metadata.Annotations = labels.Merge(settings.Annotations, labels.Set{backend.Annotation: note})
		text, _ := json.Marshal(corev1.Service{ObjectMeta: metadata, Spec: spec}) // plain data always encodes
		return text
	}
	has, wanted := own.Backend, s.settings(users).Keeping(own.Backend)
	patch, err := jsonpatch.CreateMergePatch(
		describe(has, "", has.Spec(own.Selector, own.Ports)), describe(wanted, wanted.String(), wanted.Spec(selector, s.ports(users, role))))
	var fields cluster.Fields
	if err = errors.Join(err, json.Unmarshal(patch, &fields)); err != nil {
		return err
	}
	return s.app.Client.Patch(ctx, s.app.Cluster.Services.GVK, own.Name, fields)
}

// madeFor goes by the Deployment, since the Canary may have named another Service meanwhile.
func madeFor(a *cluster.App) []*cluster.Service {
	return cluster.ByAge(a.Cluster.Services.ByKey(cluster.OfGroups(a.Namespace, a.Name)))
}

// DeleteServices removes all that were made for the app, and the copies of their policies.
func DeleteServices(ctx context.Context, a *cluster.App) error {
	var errs []error
	eachCopy(a, func(kind cluster.PolicyKind, p *cluster.Policy) {
		errs = append(errs, a.Client.Remove(ctx, kind.GVK(), p))
	})
	for _, s := range madeFor(a) {
		errs = append(errs, a.Client.Remove(ctx, a.Cluster.Services.GVK, s))
	}
	return errors.Join(errs...)
}
