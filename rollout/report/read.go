package report

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Read looks at one namespace, or at all. It lists each kind once, and needs only the Canaries, Rollouts and Deployments.
func Read(ctx context.Context, from client.Reader, namespace string, daemons status.Daemons) (*Fleet, error) {
	o := newObjects()
	if err := status.Each[v1alpha1.CanaryList](ctx, from, namespace, o.addCanary); err != nil {
		return nil, fmt.Errorf("listing the Canaries: %w", err)
	}
	if err := status.Each[v1alpha1.RolloutList](ctx, from, namespace, o.addRollout); err != nil {
		return nil, fmt.Errorf("listing the Rollouts: %w", err)
	}
	if err := status.Each[appsv1.DeploymentList](ctx, from, namespace, o.addDeployment); err != nil {
		return nil, fmt.Errorf("listing the Deployments: %w", err)
	}
	// Without its templates an app has no forecast, and is ready only after a pass.
	_ = status.Each[v1alpha1.AnalysisTemplateList](ctx, from, namespace, func(t *v1alpha1.AnalysisTemplate) {
		o.templates[client.ObjectKeyFromObject(t)] = t
	})
	_ = status.Each[v1alpha1.ClusterAnalysisTemplateList](ctx, from, "", func(t *v1alpha1.ClusterAnalysisTemplate) {
		o.templates[name{Name: t.Name}] = &v1alpha1.AnalysisTemplate{ObjectMeta: t.ObjectMeta, Unchecked: t.Unchecked, Spec: t.Spec}
	})
	if err := o.readPolicies(ctx, from, namespace); apierrors.IsForbidden(err) {
		o.unread = "that needs permission to list ClusterCanaryPolicies and to read Namespaces"
	} else if err != nil {
		return nil, fmt.Errorf("listing the policies and their namespaces: %w", err)
	}
	o.hasWebhook = from.Get(ctx, name{Name: status.DaemonName}, &registrationv1.MutatingWebhookConfiguration{}) == nil
	o.daemons = daemons
	return o.fleet(daemons.At), ctx.Err()
}

func (o *objects) readPolicies(ctx context.Context, from client.Reader, namespace string) error {
	err := status.Each[v1alpha1.ClusterCanaryPolicyList](ctx, from, "", func(p *v1alpha1.ClusterCanaryPolicy) { o.policies = append(o.policies, fleet.Read(p)) })
	add := func(n *corev1.Namespace) { o.namespaces[n.Name] = &metav1.ObjectMeta{Name: n.Name, Labels: n.Labels} }
	switch {
	case err != nil || len(o.policies) == 0:
		return err
	case namespace == "":
		return status.Each[corev1.NamespaceList](ctx, from, "", add)
	}
	found, err := status.Find[corev1.Namespace](ctx, from, "", namespace)
	if found != nil {
		add(found)
	}
	return err
}
