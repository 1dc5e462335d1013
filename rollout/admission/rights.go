package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const reviewsAtOnce = 16

// rights lists RBAC rights within one namespace, each once.
type rights []authorizationv1.ResourceAttributes

// add takes an empty name for every object of the resource.
func (r *rights) add(resource schema.GroupResource, name string, verbs ...string) {
	for _, verb := range verbs {
		right := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Name: name}
		if !slices.Contains(*r, right) {
			*r = append(*r, right)
		}
	}
}

// canaryRights lists the writes that a Canary has Haldane make.
func canaryRights(spec v1alpha1.CanarySpec) (needed rights) {
	deployments, services := appsv1.Resource("deployments"), corev1.Resource("services")
	needed.add(deployments, spec.Deployment, "patch")
	if spec.Pipeline == nil {
		needed.add(deployments, "", "create")
		needed.add(appsv1.Resource("replicasets"), "", "delete")
		needed.add(services, "", "patch") // any that reaches the app may be bridged
	}
	for _, role := range []rollout.Role{rollout.Canary, rollout.Control} {
		if spec.Pipeline == nil {
			needed.add(deployments, record.GroupName(spec.Deployment, role), "patch", "delete")
		} else {
			needed.add(deployments, workload.PipelineGroupName(spec.Deployment, role), "patch")
		}
	}
	if slices.ContainsFunc(spec.Jobs, func(job v1alpha1.Job) bool { return job.Pod != nil }) {
		needed.add(batchv1.Resource("jobs"), "", "create", "delete")
	}
	if spec.Traffic != nil || len(spec.Jobs) > 0 {
		needed.add(services, "", "create", "patch", "delete")
	}
	for _, route := range traffic.Routes(spec.Traffic) {
		needed.add(routers.For(route).Resource().GroupResource(), route.Name, "patch")
		if route.Router == "nginx" {
			needed.add(routers.For(route).Resource().GroupResource(), "", "create", "patch", "delete") // the canary Ingress
		}
	}
	return needed
}

// releaseRights lists what the author would need to apply a Release by hand, and what the daemon needs to apply and undo it.
func releaseRights(spec v1alpha1.ReleaseSpec) (author, daemon rights) {
	write := func(resource schema.GroupResource, name string) {
		author.add(resource, name, "get", "patch")
		author.add(resource, "", "create")
		daemon.add(resource, "", "get", "create", "update", "delete")
	}
	write(appsv1.Resource("deployments"), spec.Deployment)
	daemon.add(corev1.Resource("secrets"), "", "get", "watch", "create", "delete")
	for _, render := range spec.Renders {
		for _, config := range render.Config {
			resource := corev1.Resource(release.Ref(config).Resource())
			write(resource, config.Name)
			author.add(resource, config.Copy, "get")
		}
		for _, item := range render.Objects {
			object := release.Decode(&item.Manifest)
			resource := schema.GroupResource{Group: object.GroupVersionKind().Group, Resource: item.Resource}
			write(resource, object.GetName())
			daemon.add(resource, "", "patch")
		}
	}
	if spec.Stage != nil && spec.Stage.Approved {
		author.add(schema.GroupResource{Group: v1alpha1.Group, Resource: "releases"}, "", "approve")
	}
	return author, daemon
}

// authorLacks names the rights that the user behind a request does not have.
func (w Webhooks) authorLacks(ctx context.Context, request Request, needed rights) (lacking []string, err error) {
	user, extra := request.UserInfo, map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	missing, err := refused(ctx, request.Namespace, needed, func(ctx context.Context, right *authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: right,
		}}
		err := w.Client.Create(ctx, review)
		return review.Status.Allowed, err
	})
	if err != nil {
		return nil, fmt.Errorf("checking the permissions of %s: %w", user.Username, err)
	}
	for _, right := range missing {
		lacking = append(lacking, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Name, "/"))
	}
	return lacking, nil
}

// daemonLacks names the first right that the daemon does not have, if any.
func (w Webhooks) daemonLacks(ctx context.Context, namespace string, needed rights) (string, error) {
	missing, err := refused(ctx, namespace, needed, func(ctx context.Context, right *authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: right}}
		err := w.Client.Create(ctx, review)
		return review.Status.Allowed, err
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("checking the daemon's permissions: %w", err)
	case len(missing) == 0:
		return "", nil
	}
	return strings.TrimSuffix(missing[0].Verb+" "+missing[0].Resource+"."+missing[0].Group, "."), nil
}

// refused lists the rights that a review does not allow. One after another, a dozen reviews would outlast the
// webhook's time-out on a busy API server.
func refused(ctx context.Context, namespace string, needed rights, review func(context.Context, *authorizationv1.ResourceAttributes) (bool, error)) (missing rights, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reviewsAtOnce)
	allowed := make([]bool, len(needed))
	for i, right := range needed {
		right.Namespace = namespace
		group.Go(func() (err error) {
			allowed[i], err = review(ctx, &right)
			return err
		})
	}
	err = group.Wait()
	for i, right := range needed {
		if !allowed[i] {
			missing = append(missing, right)
		}
	}
	return missing, err
}
