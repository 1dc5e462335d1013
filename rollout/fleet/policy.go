// Package fleet says what a ClusterCanaryPolicy means: which Deployments it selects, what their Canaries inherit, and what
// the statuses say of that. The daemon, its webhooks and `haldane validate` share these rules, so nothing here reads a cluster.
package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Kind is that of a policy.
const Kind = "ClusterCanaryPolicy"

// deploymentVariable stands for each Deployment's name in a policy's service and traffic.
const deploymentVariable = "$(deployment)"

// Policy is a ClusterCanaryPolicy that has been read.
type Policy struct {
	*v1alpha1.ClusterCanaryPolicy
	// Faults say why it is invalid. It then selects nothing, and the apps that it had stay as they are.
	Faults                  field.ErrorList
	namespaces, deployments labels.Selector
	fields                  policy.Fields
}

// Read validates a policy.
func Read(object *v1alpha1.ClusterCanaryPolicy) *Policy {
	p, path := &Policy{ClusterCanaryPolicy: object, fields: policy.FieldsOf(object.Spec.Canary)}, field.NewPath("spec")
	if object.Spec.NamespaceSelector == nil && object.Spec.Selector == nil {
		p.Faults = append(p.Faults, field.Required(path.Child("selector"),
			"select Deployments with selector, namespaceSelector or both; to select every Deployment in the cluster, write selector: {}"))
	}
	p.namespaces = p.readSelector(object.Spec.NamespaceSelector, path.Child("namespaceSelector"))
	p.deployments = p.readSelector(object.Spec.Selector, path.Child("selector"))
	if object.Spec.Canary.Deployment != "" {
		p.Faults = append(p.Faults, field.Forbidden(path.Child("canary", "deployment"), "the selectors choose the Deployments; remove this field"))
	}
	delete(p.fields, "deployment")
	_, faults := policy.ReadCanary(p.Sample())
	for _, fault := range faults {
		fault.Field = "spec.canary" + strings.TrimPrefix(fault.Field, "spec")
		p.Faults = append(p.Faults, fault)
	}
	return p
}

// ReadAll reads each of a list.
func ReadAll(objects []v1alpha1.ClusterCanaryPolicy) (policies []*Policy) {
	for i := range objects {
		policies = append(policies, Read(&objects[i]))
	}
	return policies
}

// readSelector takes a missing one for everything.
func (p *Policy) readSelector(written *metav1.LabelSelector, path *field.Path) labels.Selector {
	p.Faults = append(p.Faults, metavalidation.ValidateLabelSelector(written, metavalidation.LabelSelectorValidationOptions{}, path)...)
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(written, &metav1.LabelSelector{}))
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Sample is the Canary that the policy alone would give some Deployment.
func (p *Policy) Sample() *v1alpha1.Canary {
	const name = "app"
	canary := &v1alpha1.Canary{Spec: p.fieldsFor(name).Spec()}
	canary.Name, canary.Spec.Deployment = name, name
	return canary
}

func (p *Policy) fieldsFor(deployment string) policy.Fields {
	fields := maps.Clone(p.fields)
	for _, path := range []string{"service", "traffic"} {
		if value, set := fields[path]; set {
			fields[path] = strings.ReplaceAll(value, deploymentVariable, deployment) // a name needs no escaping in JSON
		}
	}
	return fields
}

// Namespaces lists the only ones that the policy can ever select. It is nil where a label could add any other.
func (p *Policy) Namespaces() []string {
	selector := cmp.Or(p.Spec.NamespaceSelector, &metav1.LabelSelector{})
	if name, pinned := selector.MatchLabels[corev1.LabelMetadataName]; pinned {
		return []string{name}
	}
	for _, requirement := range selector.MatchExpressions {
		if requirement.Key == corev1.LabelMetadataName && requirement.Operator == metav1.LabelSelectorOpIn {
			return requirement.Values
		}
	}
	return nil
}

// selectsNamespace needs Kubernetes' own namespaces to be named, since a held release there could take the cluster down.
func (p *Policy) selectsNamespace(namespace *metav1.ObjectMeta) bool {
	return p.namespaces.Matches(labels.Set(namespace.Labels)) && (!isSystem(namespace.Name) || slices.Contains(p.Namespaces(), namespace.Name))
}

func isSystem(namespace string) bool { return strings.HasPrefix(namespace, "kube-") }

// MaySelect is for a Deployment of whose namespace only the name is known, if that.
func (p *Policy) MaySelect(namespace string, d Traits) bool {
	named := p.Namespaces()
	reached := namespace == "" || slices.Contains(named, namespace) || named == nil && !isSystem(namespace)
	return reached && !d.never && p.deployments.Matches(d.Labels)
}

// Selecting returns the valid policies that select a Deployment, oldest first.
func Selecting(all []*Policy, namespace *metav1.ObjectMeta, d Traits) (selecting []*Policy) {
	for _, p := range all {
		if len(p.Faults) == 0 && p.DeletionTimestamp == nil && !d.never && p.selectsNamespace(namespace) && p.deployments.Matches(d.Labels) {
			selecting = append(selecting, p)
		}
	}
	slices.SortFunc(selecting, func(x, y *Policy) int {
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name))
	})
	return selecting
}

// Broken reports whether a policy that is in force has become invalid.
func Broken(all []*Policy, inForce *v1alpha1.PolicyInForce) bool {
	return inForce != nil && slices.ContainsFunc(all, func(p *Policy) bool { return len(p.Faults) > 0 && slices.Contains(inForce.Names, p.Name) })
}
