package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
)

// mainRole names main's own Service.
const mainRole rollout.Role = "main"

// routerAnnotations begins the annotations by which a Service tells Traefik how to reach its pods.
const routerAnnotations = "traefik.ingress.kubernetes.io/"

func servedRoles() []rollout.Role { return append(roles(), mainRole) }

// groupService returns the Service that Haldane made for a group, or nil.
func (a *app) groupService(r routing, role rollout.Role) *service {
	s := a.cluster.services.Get(a.namespace, r.serviceOf(role))
	if s == nil || s.owner != a.name {
		return nil
	}
	return s
}

// foreignService names a Service that holds one of the groups' names.
func (a *app) foreignService(r routing) string {
	for _, role := range servedRoles() {
		if s := a.cluster.services.Get(a.namespace, r.serviceOf(role)); s != nil && a.groupService(r, role) == nil {
			return s.Name
		}
	}
	return ""
}

// groupSelector is nil for main while it has no one ReplicaSet to be pinned to.
func (a *app) groupSelector(role rollout.Role) map[string]string {
	if role != mainRole {
		return map[string]string{labelGroup: string(role), labelOwner: string(a.main.UID)}
	}
	active := a.activeReplicaSets()
	if len(active) != 1 {
		return nil
	}
	selector := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: active[0].podLabels[appsv1.DefaultDeploymentUniqueLabelKey]}
	maps.Copy(selector, a.main.spec.Selector.MatchLabels)
	return selector
}

// fits is true where the Service is not needed, or cannot be made yet.
func (a *app) fits(r routing, role rollout.Role) bool {
	if role == rollout.Control && a.settings.Policy.ControlUpTo == 0 && !a.piped() {
		return true
	}
	s, selector, users := a.groupService(r, role), a.groupSelector(role), a.cluster.services.Get(a.namespace, r.Service)
	return selector == nil || s != nil && maps.Equal(s.selector, selector) && (users == nil || equality.Semantic.DeepEqual(s.ports, users.ports))
}

func (a *app) observeGroupServices(r routing) rollout.Routes {
	endpoints := func(role rollout.Role) (ready int) {
		if s := a.groupService(r, role); s != nil && maps.Equal(s.selector, a.groupSelector(role)) {
			for _, slice := range a.cluster.endpoints.ByKey(string(s.UID)) {
				ready += slice.ready
			}
		}
		return ready
	}
	return rollout.Routes{
		ServicesExist: len(a.cluster.services.ByKey(ofGroups(a.namespace, a.name))) > 0,
		ServicesFit:   !slices.ContainsFunc(servedRoles(), func(role rollout.Role) bool { return !a.fits(r, role) }),
		Endpoints:     rollout.Counts{Main: endpoints(mainRole), Canary: endpoints(rollout.Canary), Control: endpoints(rollout.Control)},
	}
}

func (a *app) fitServices(ctx context.Context, r routing) error {
	users, err := a.core.Services(a.namespace).Get(ctx, r.Service, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var errs []error
	for _, role := range servedRoles() {
		if !a.fits(r, role) {
			errs = append(errs, a.putGroupService(ctx, r, role, a.newGroupService(users, r, role)))
		}
	}
	return errors.Join(errs...)
}

func (a *app) putGroupService(ctx context.Context, r routing, role rollout.Role, wanted *corev1.Service) (err error) {
	if writer := a.cluster.services.writer(a); a.groupService(r, role) == nil {
		_, err = writer.create(ctx, wanted)
	} else {
		_, err = writer.patch(ctx, wanted.Name, []patchOp{{"add", "/spec/selector", wanted.Spec.Selector}, {"add", "/spec/ports", wanted.Spec.Ports}})
	}
	return err
}

// newGroupService is reached as the user's is, but only from inside the cluster.
func (a *app) newGroupService(users *corev1.Service, r routing, role rollout.Role) *corev1.Service {
	annotations := maps.Clone(users.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !strings.HasPrefix(key, routerAnnotations) })
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: a.groupMeta(r.serviceOf(role), role, labels.Merge(annotations, labels.Set{annotationDeployment: a.name})),
		Spec: corev1.ServiceSpec{
			Selector: a.groupSelector(role), Ports: innerPorts(users.Spec.Ports),
			SessionAffinity: users.Spec.SessionAffinity, SessionAffinityConfig: users.Spec.SessionAffinityConfig,
			IPFamilies: users.Spec.IPFamilies, IPFamilyPolicy: users.Spec.IPFamilyPolicy,
		},
	}
}

func innerPorts(ports []corev1.ServicePort) []corev1.ServicePort {
	for i := range ports {
		ports[i].NodePort = 0
	}
	return ports
}

// deleteServices goes by owner, since the Canary may have named another Service meanwhile.
func (a *app) deleteServices(ctx context.Context) error {
	var errs []error
	for _, s := range a.cluster.services.ByKey(ofGroups(a.namespace, a.name)) {
		errs = append(errs, a.remove(ctx, a.cluster.services.resource, s.Name, metav1.Preconditions{UID: &s.UID}))
	}
	return errors.Join(errs...)
}
