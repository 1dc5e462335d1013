package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
)

const policiesCheck = "policies"

// policies says what becomes of those that name the Services, once a route leads to the groups' Services.
func (c *checker) policies(ctx context.Context, s subject, services []string) (found []finding) {
	if len(services) == 0 {
		return nil
	}
	kinds, err := c.policyKinds(ctx, s.canary.Spec.Traffic.GatewayAPI != nil)
	if err != nil {
		found = append(found, unchecked(policiesCheck, err))
	}
	for _, kind := range kinds {
		for _, service := range services {
			found = append(found, c.policiesOf(ctx, kind, policy.BackendServices(s.canary, s.settings, service))...)
		}
	}
	// The daemon may read what the user may not, and tries each copy.
	status := s.canary.Status
	said := status.Reason == string(rollout.ReasonPolicyNotCopied) || status.Reason == string(rollout.ReasonPolicyUnreadable)
	if said && !slices.ContainsFunc(found, func(f finding) bool { return f.Level == levelError }) {
		return []finding{refused(policiesCheck, status.Message, "")}
	}
	return found
}

func (c *checker) policyKinds(ctx context.Context, gatewayAPI bool) (kinds []backend.Kind, err error) {
	var crds metav1.PartialObjectMetadataList
	crds.SetGroupVersionKind(backend.CRDs().GVK())
	if err := c.List(ctx, &crds); err != nil {
		return nil, err
	}
	for _, crd := range crds.Items {
		if !backend.HandlingOf(crd.Name, crd.Labels).Applies(gatewayAPI) {
			continue
		}
		var whole unstructured.Unstructured
		whole.SetGroupVersionKind(backend.CRDs().GVK())
		if err := c.Get(ctx, client.ObjectKey{Name: crd.Name}, &whole); err != nil {
			return nil, err
		}
		if kind := backend.KindOf(&whole); kind.Handling != backend.Ignored {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

func (c *checker) policiesOf(ctx context.Context, kind backend.Kind, services backend.Services) (found []finding) {
	// Where the user may not ask, the check of the daemon's rights says so.
	lacks := func(verbs ...string) error {
		names, _ := lacking(rightsTo(kind.Resource.GroupResource().String(), verbs...), services.Namespace, c.daemonMay(ctx))
		if len(names) == 0 {
			return nil
		}
		return fmt.Errorf("it may not %s", strings.Join(names, ", "))
	}
	policies, err := c.listPolicies(ctx, kind, services.Namespace)
	copies, cannot := kind.Cover(services, policies)
	if !cannot.IsZero() {
		found = append(found, refused(policiesCheck, cannot.Message, ""))
	}
	if lack := lacks("list", "watch"); lack != nil {
		return append(found, refused(policiesCheck, kind.Unreadable(services, lack).Message, ""))
	}
	if err != nil {
		return []finding{unchecked(policiesCheck, err)}
	}
	for _, needed := range slices.CompactFunc(copies, func(x, y backend.Copy) bool { return x.Of == y.Of }) {
		if lack := lacks("get", "create", "update", "delete"); lack != nil {
			return append(found, refused(policiesCheck, kind.Unwritable(services, needed.Of, lack).Message, ""))
		}
		found = append(found, passed(policiesCheck, fmt.Sprintf("%s %s is copied for the groups' Services", kind.Name, needed.Of.Name)))
	}
	return found
}

// listPolicies looks in every namespace, if the user may.
func (c *checker) listPolicies(ctx context.Context, kind backend.Kind, namespace string) (policies []*backend.Policy, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GVK())
	if err = c.List(ctx, &list); apierrors.IsForbidden(err) {
		err = c.List(ctx, &list, client.InNamespace(namespace))
	}
	for _, item := range list.Items {
		spec, _ := item.Object["spec"].(map[string]any)
		policies = append(policies, new(kind.Read(&item, spec)))
	}
	return policies, err
}
