package check

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

type right = status.Right

// rightsTo lists verbs on a resource, which is written as for `kubectl auth can-i`.
func rightsTo(resource string, verbs ...string) (rights []right) {
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	for _, verb := range verbs {
		rights = append(rights, right{Verb: verb, Group: group, Resource: resource, Subresource: subresource})
	}
	return rights
}

// daemonNeeds lists what a rollout of this Canary takes.
func daemonNeeds(spec v1alpha1.CanarySpec) []right {
	rights := slices.Concat(
		rightsTo("canaries.haldane.dev", "watch"), rightsTo("canaries.haldane.dev/status", "update"),
		rightsTo("rollouts.haldane.dev", "get", "create", "update"),
		rightsTo("deployments.apps", "watch", "create", "patch", "delete"), rightsTo("replicasets.apps", "watch", "delete"),
		rightsTo("services", "create", "patch", "delete"), rightsTo("pods", "watch"),
		rightsTo("configmaps", "get", "create", "patch"), rightsTo("controllerrevisions.apps", "watch", "create"), rightsTo("replicasets.apps", "patch"),
	)
	if len(spec.Jobs) > 0 {
		rights = append(rights, rightsTo("jobs.batch", "create", "delete")...)
	}
	for _, route := range traffic.Routes(spec.Traffic) {
		rights = append(rights, rightsTo(routers.For(route).Resource().GroupResource().String(), "watch", "patch")...)
	}
	if spec.Traffic != nil && spec.Traffic.Nginx != nil {
		rights = append(rights, rightsTo("ingresses.networking.k8s.io", "create", "delete")...)
	}
	return rights
}

// lacking names the rights that are not allowed.
func lacking(rights []right, namespace string, allowed func(right) (bool, error)) (names []string, err error) {
	for _, r := range rights {
		r.Namespace = namespace
		yes, err := allowed(r)
		if err != nil {
			return nil, err
		}
		if name := strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/"); !yes && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// daemonMay returns what asks whether the daemon has a right.
func (c *checker) daemonMay(ctx context.Context) func(right) (bool, error) {
	account := survey.Name
	if d := c.daemon.Deployment; d != nil {
		account = d.Spec.Template.Spec.ServiceAccountName
	}
	return func(r right) (bool, error) {
		if allowed, known := c.allowed[r]; known {
			return allowed, nil
		}
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: &r, User: "system:serviceaccount:" + c.daemon.Namespace + ":" + account,
			Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + c.daemon.Namespace},
		}}
		err := c.Create(ctx, review)
		if err == nil {
			c.allowed[r] = review.Status.Allowed
		}
		return review.Status.Allowed, err
	}
}

func (c *checker) daemonRights(ctx context.Context, canary *v1alpha1.Canary) finding {
	const check = "daemon's rights"
	names, err := lacking(daemonNeeds(canary.Spec), canary.Namespace, c.daemonMay(ctx))
	switch {
	case err != nil:
		return unchecked(check, err)
	case len(names) > 0:
		return failed(check, "it may not "+strings.Join(names, ", "), "upgrade the chart, whose roles grant these permissions in the namespaces that it watches")
	}
	return passed(check, "it has every permission that a rollout needs")
}

func (c *checker) ownRights(ctx context.Context, canary *v1alpha1.Canary) finding {
	const check = "your rights"
	rights := rightsTo("canaries.haldane.dev", "advance", "abort")
	for i := range rights {
		rights[i].Name = canary.Name
	}
	rights = append(rights, rightsTo("commands.haldane.dev", "create")...)
	cluster := status.ClusterOf(c.Client, c.Config)
	names, err := lacking(rights, canary.Namespace, func(r right) (bool, error) { return cluster.May(ctx, r) })
	switch {
	case err != nil:
		return unchecked(check, err)
	case len(names) > 0:
		return warned(check, "you may not "+strings.Join(names, ", "), "to advance or abort its rollouts, ask for the ClusterRole haldane-operate in this namespace")
	}
	return passed(check, "you may advance and abort its rollouts")
}
