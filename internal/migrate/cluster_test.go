package migrate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const drainDelay = 15 * time.Second

// cluster holds one app, and checks the promises of a move after every change.
type cluster struct {
	*testing.T
	*fakeapi.Server
	client  client.Client
	options Options
	// owner refers to the other tool's object.
	owner string
	// inUse has the pods and Services that a slow proxy may still be sending to.
	inUse map[ref]bool
	// failAfter counts the writes until the one whose reply is lost.
	failAfter int
	sleeps    int
}

// newCluster merges files of testdata, each into those before it.
func newCluster(t *testing.T, files string) *cluster {
	everything := []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
	c := &cluster{T: t, Server: fakeapi.New(everything), options: Options{Namespace: fakeapi.Namespace, Name: "shop", DrainDelay: drainDelay}}
	c.owner = "{apiVersion: flagger.app/v1beta1, kind: Canary, name: shop, uid: canary.flagger.app-shop-1, controller: true}"
	if strings.HasPrefix(files, "argo") {
		c.owner = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: shop, uid: rollout.argoproj.io-shop-1, controller: true}"
	}
	for file := range strings.FieldsSeq(files) {
		text, err := os.ReadFile("testdata/" + file + ".yaml")
		require.NoError(t, err)
		c.apply(string(text))
	}
	var err error
	c.client, err = c.Client()
	require.NoError(t, err)
	c.argoSees()
	c.RunControllers()
	c.inUse = c.reached()
	// Only the daemon, with its webhook, sends updates.
	c.Intercept = func(r fakeapi.Request, serve func() error) error {
		before := c.Get("Deployment", "shop")
		if err := serve(); err != nil || !r.Writes() || r.Verb == "update" {
			return err
		}
		if r.Kind == "Deployment" && r.Verb == "patch" {
			admitted := c.Get("Deployment", "shop").DeepCopy()
			hold.Rule{}.Apply(before, admitted, "user")
			require.NoError(t, c.client.Update(r.Context, admitted))
		}
		c.checkPromises()
		if c.failAfter--; c.failAfter == 0 {
			return errInterrupted
		}
		return nil
	}
	return c
}

func (c *cluster) apply(manifests string) {
	for manifest := range strings.SplitSeq(strings.ReplaceAll(manifests, "OWNER", c.owner), "\n---\n") {
		require.NoError(c, c.Apply(manifest))
	}
}

// argoSees has a Rollout's status catch up. On this server, that write starts a generation too.
func (c *cluster) argoSees() {
	if rollout := c.Get(string(kindRollout), "shop"); rollout != nil {
		c.apply(fmt.Sprintf(rolloutWith+`status: {observedGeneration: "%d"}}`, rollout.GetGeneration()+1))
	}
}

const (
	rolloutWith    = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, "
	flaggerWith    = "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: shop}, "
	deploymentWith = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, "
)

func (c *cluster) mover() *Mover {
	m := NewMover(c.client, c.options)
	m.Sleep = func(_ context.Context, length time.Duration) error {
		if length >= drainDelay {
			c.inUse = c.reached()
		}
		c.runDaemons()
		c.checkPromises()
		if c.sleeps++; c.sleeps > 50 {
			return context.DeadlineExceeded
		}
		return nil
	}
	return m
}

// runDaemons plays Haldane, the gateway and Kubernetes.
func (c *cluster) runDaemons() {
	if d := c.Get("Deployment", "shop"); d != nil && c.Get("Canary", "shop") != nil {
		if _, adopted := hold.ReadApproval(d.GetUID(), d.GetAnnotations()); !adopted {
			template := workload.TemplateOf(d.Object)
			change := hold.Deployment{Name: "shop", UID: d.GetUID(), Template: template}.Adopt(template, nil)
			d = d.DeepCopy()
			d.SetLabels(change.Labels)
			annotate(d, hold.ApprovalKey, change.Annotations[hold.ApprovalKey])
			require.NoError(c, c.client.Update(c.Context(), d))
		}
		// Kubernetes starts the approved ReplicaSet of a held Deployment, where this server scales only one that has pods.
		for _, r := range c.List("ReplicaSet") {
			if ownedBy(r, d) && at[bool](d.Object, "spec.paused") {
				c.apply(fmt.Sprintf("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: %s}, spec: {replicas: %d}}", r.GetName(), replicasOf(d)))
			}
		}
		c.apply("{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: shop}, status: {state: Stable}}")
	}
	for _, route := range c.List("HTTPRoute") {
		route = route.DeepCopy()
		walk(route.Object["status"], func(m fields) {
			if observed, has := m["observedGeneration"].(int64); has && observed != route.GetGeneration() {
				m["observedGeneration"] = route.GetGeneration() + 1
			}
		})
		c.apply(encode(route.Object))
	}
	c.RunControllers()
}

// backends lists where requests go: the app's own Service, and each weighted backend with the labels of its subset.
func (c *cluster) backends() map[string][]labels.Set {
	backends := map[string][]labels.Set{"shop": {nil}}
	if c.Get("Service", "web") != nil {
		backends["web"] = []labels.Set{nil}
	}
	for _, route := range slices.Concat(c.List("HTTPRoute"), c.List("TraefikService"), c.List("VirtualService")) {
		walk(route.Object["spec"], func(m fields) {
			if at[int64](m, "weight") == 0 || m["namespace"] == "old" {
				return
			}
			var subset labels.Set
			for _, rule := range c.List("DestinationRule") {
				for _, s := range items(rule.Object, "spec.subsets") {
					if s["name"] == at[string](m, "destination.subset") {
						subset = labelsAt(s, "labels")
					}
				}
			}
			name := at[string](m, "name") + at[string](m, "destination.host")
			backends[name] = append(backends[name], subset)
		})
	}
	return backends
}

// reached also checks that each backend has the app's three pods, of the live version.
func (c *cluster) reached() map[ref]bool {
	reached := map[ref]bool{}
	for name, subsets := range c.backends() {
		service := c.Get("Service", name)
		require.NotNil(c, service, "a route leads to Service %s, which is gone", name)
		reached[refOf(service)] = true
		for _, subset := range subsets {
			pods := 0
			for _, pod := range c.List("Pod") {
				if selects(labelsAt(service.Object, "spec.selector"), pod.GetLabels()) && subset.AsSelector().Matches(labels.Set(pod.GetLabels())) {
					assert.Equal(c, "shop:v1", items(pod.Object, "spec.containers")[0]["image"], "Service %s reaches pod %s", name, pod.GetName())
					reached[refOf(pod)], pods = true, pods+1
				}
			}
			assert.GreaterOrEqual(c, pods, 3, "pods behind Service %s", name)
		}
	}
	return reached
}

func (c *cluster) checkPromises() {
	maps.Copy(c.inUse, c.reached())
	for used := range c.inUse {
		assert.NotNil(c, c.Get(string(used.Kind), used.Name), "%s went before it had drained", used)
	}
	if d := c.Get("Deployment", "shop"); d != nil && replicasOf(d) > 0 {
		assert.NotNil(c, c.Get("Canary", "shop"), "the Deployment has pods, and nothing guards it")
	}
	if text(c.Get("Service", "shop"), "spec.selector.pod-template-hash") != "" {
		assert.NotEmpty(c, c.Get("Deployment", "shop").GetAnnotations()[hold.PausedBy], "a promotion would leave the Service with no pod")
	}
	if record := c.Get("ConfigMap", recordName("shop")); record != nil {
		assert.NotRegexp(c, "hunter2|aHVudGVyMg", encode(record.Object))
	}
}

// move returns the steps that it took.
func (c *cluster) move() (steps []Step, refusals []Refusal, err error) {
	c.sleeps = 0
	m := c.mover()
	plan, err := m.Plan(c.Context())
	if err != nil || len(plan.Refusals) > 0 {
		return nil, plan.Refusals, err
	}
	refusals, err = m.Apply(c.Context(), func(step Step) { steps = append(steps, step) })
	return steps, refusals, err
}

func (c *cluster) finish() []Step {
	steps, refusals, err := c.move()
	require.NoError(c, err)
	require.Empty(c, refusals)
	c.RunControllers()
	c.checkPromises()
	return steps
}

// contents lists the objects that a move can touch.
func (c *cluster) contents() (objects []string) {
	for kind := range strings.FieldsSeq("Canary.flagger.app Rollout.argoproj.io Canary AnalysisTemplate Deployment Service ConfigMap Secret " +
		"HorizontalPodAutoscaler ScaledObject HTTPRoute TraefikService VirtualService DestinationRule Ingress") {
		for _, o := range c.List(kind) {
			objects = append(objects, fmt.Sprintf("%s %s", refOf(o), encode([]any{o.Object["spec"], o.GetAnnotations(), o.GetOwnerReferences()})))
		}
	}
	return objects
}
