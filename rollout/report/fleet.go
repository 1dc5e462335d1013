package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

type name = types.NamespacedName

// objects is what was read of a cluster, cut down as it came.
type objects struct {
	// canaries has the one that manages each Deployment, and deploymentOf each Canary's Deployment.
	canaries     map[name]*v1alpha1.Canary
	deploymentOf map[name]string
	deployments  map[name]*deployment
	attempts     map[name][]Attempt
	// templates has the cluster's under no namespace.
	templates  map[name]*v1alpha1.AnalysisTemplate
	namespaces map[string]*metav1.ObjectMeta
	policies   []*fleet.Policy
	daemons    status.Daemons
	// hasWebhook is false too where that could not be read.
	hasWebhook bool
	// unread says why it is not known what the policies select.
	unread string
}

type deployment struct {
	metav1.ObjectMeta
	traits fleet.Traits
	// spec has no pod template.
	spec appsv1.DeploymentSpec
}

func newObjects() *objects {
	return &objects{
		canaries: map[name]*v1alpha1.Canary{}, deploymentOf: map[name]string{}, deployments: map[name]*deployment{}, attempts: map[name][]Attempt{},
		templates: map[name]*v1alpha1.AnalysisTemplate{}, namespaces: map[string]*metav1.ObjectMeta{},
	}
}

func (o *objects) addCanary(c *v1alpha1.Canary) {
	o.deploymentOf[name{Namespace: c.Namespace, Name: c.Name}] = c.Spec.Deployment
	key, kept := name{Namespace: c.Namespace, Name: c.Spec.Deployment}, *c
	if rival := o.canaries[key]; rival == nil || status.OlderCanary(kept, *rival) < 0 {
		kept.ManagedFields, kept.Annotations, kept.Status.Conditions = nil, nil, nil
		o.canaries[key] = &kept
	}
}

func (o *objects) addDeployment(d *appsv1.Deployment) {
	piped := workload.PipelineGroupOf(d, func() workload.Template { return "" }) != nil
	o.deployments[name{Namespace: d.Namespace, Name: d.Name}] = &deployment{
		metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Labels: d.Labels}, fleet.TraitsOf(d, piped),
		appsv1.DeploymentSpec{Replicas: d.Spec.Replicas, Strategy: d.Spec.Strategy, ProgressDeadlineSeconds: d.Spec.ProgressDeadlineSeconds},
	}
}

func (o *objects) addRollout(r *v1alpha1.Rollout) {
	key := name{Namespace: r.Namespace, Name: r.Spec.Deployment}
	o.attempts[key] = append(o.attempts[key], attemptOf(r))
}

// Fleet is one look at all apps. It never changes.
type Fleet struct {
	at       time.Time
	members  []*member
	policies []*fleet.Policy
	// hasWebhook and unread are as in objects.
	hasWebhook bool
	unread     string
}

// member is an app, whatever the period.
type member struct {
	App
	labels  labels.Set
	history history
	// managedSince is when its records begin.
	managedSince time.Time
	stale        *status.Stale
	// onlySelected says that it is known only through a policy.
	onlySelected bool
	// change is set for an app that is ready.
	change change
}

// Namespaces lists those that have an app.
func (f *Fleet) Namespaces() (names []string) {
	for _, m := range f.members {
		names = append(names, m.Namespace)
	}
	return slices.Compact(names)
}

func (o *objects) fleet(now time.Time) *Fleet {
	f := &Fleet{at: now, policies: o.policies, hasWebhook: o.hasWebhook, unread: o.unread}
	keys := slices.Concat(slices.Collect(maps.Keys(o.deployments)), slices.Collect(maps.Keys(o.canaries)))
	slices.SortFunc(keys, func(a, b name) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	for _, key := range slices.Compact(keys) {
		if m := o.member(key); m != nil {
			f.members = append(f.members, m)
		}
	}
	return f
}

// member is nil for a Deployment that Haldane has nothing to do with.
func (o *objects) member(key name) *member {
	written, d, attempts := o.canaries[key], o.deployments[key], o.attempts[key]
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Compare(a.number, b.number) })
	m := &member{App: App{Namespace: key.Namespace, Deployment: key.Name}, history: historyOf(attempts)}
	if d != nil {
		m.labels = d.Labels
	}
	if written == nil {
		selected := o.selected(d)
		if m.onlySelected = len(attempts) == 0; m.onlySelected && len(selected.Policies) == 0 {
			return nil
		}
		m.withoutCanary(selected)
		return m
	}
	m.Canary, m.labels, m.managedSince = written.Name, status.AppLabels(m.labels, written), written.CreationTimestamp.Time
	if len(attempts) > 0 && attempts[0].StartedAt.Before(m.managedSince) {
		m.managedSince = attempts[0].StartedAt
	}
	if inForce := written.Status.Policy; inForce != nil {
		m.Policies = inForce.Names
	}
	m.stale, _ = o.daemons.StaleFor(written)
	m.assess(candidate{objects: o, canary: policy.Effective(written), written: written, deployment: d, attempts: attempts})
	return m
}

// selected is for a Deployment that has no Canary.
func (o *objects) selected(d *deployment) fleet.App {
	app := fleet.App{Object: d, Traits: d.traits, NameTakenFor: o.deploymentOf[name{Namespace: d.Namespace, Name: d.Name}]}
	if namespace := o.namespaces[d.Namespace]; namespace != nil {
		app.Policies = fleet.Selecting(o.policies, namespace, d.traits)
	}
	primary := o.deployments[name{Namespace: d.Namespace, Name: d.Name + fleet.PrimarySuffix}]
	app.HasPrimary = primary != nil && primary.traits.Primary
	return app
}

func (m *member) withoutCanary(app fleet.App) {
	for _, p := range app.Policies {
		m.Policies = append(m.Policies, p.Name)
	}
	why := app.Skipped()
	switch m.Readiness = NotReady; {
	case len(app.Policies) == 0:
		why = rollout.Because(rollout.ReasonCanaryDeleted, "the Deployment no longer has a Canary")
	case why.IsZero():
		why = rollout.Because(rollout.ReasonApplying, "the policy %s has not created its Canary yet; if that lasts, see the daemon's log", strings.Join(m.Policies, ", "))
	default:
		m.Readiness = Skipped
	}
	m.Lacks = []v1alpha1.Cause{{Reason: string(why.Reason), Message: why.Message}}
}
