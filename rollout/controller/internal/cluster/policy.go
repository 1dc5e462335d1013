package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// Policy is one of any kind that can name a Service.
type Policy struct {
	backend.Policy
	// Since is when this process first saw it say what it does now.
	Since time.Time
	trial *trial
}

// PolicyKind is a kind of policy that is installed. It has no cache where Err says why it cannot be read.
type PolicyKind struct {
	backend.Kind
	*watch.Cache[*Policy]
	Err error

	// crd is as it was when the kind was last looked at, at triedAt.
	crd     *metav1.ObjectMeta
	triedAt time.Time
	stop    func()
}

// policyKinds are watched only once a Canary has a router, and then only those whose CRDs exist.
type policyKinds struct {
	mu sync.Mutex
	// crds has only the CRDs' names and labels. unlisted says why it has not been started.
	crds     *watch.Cache[*metav1.ObjectMeta]
	unlisted PolicyKind
	byCRD    map[string]PolicyKind
	// watched can be read while a kind that hangs holds the lock.
	watched atomic.Pointer[[]PolicyKind]
}

const policyCRDs = "policies"

// Policies returns the kinds that matter to a Canary, and starts their watches. It never fails, so that no kind can hold up a rollback.
func (c *Cluster) Policies(ctx context.Context, gatewayAPI bool) []PolicyKind {
	return c.PoliciesHandled(ctx, func(h backend.Handling) bool { return h.Applies(gatewayAPI) })
}

// PoliciesHandled is Policies for the kinds that are handled in some way.
func (c *Cluster) PoliciesHandled(ctx context.Context, wanted func(backend.Handling) bool) (kinds []PolicyKind) {
	p := &c.policies
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.crds == nil && time.Since(p.unlisted.triedAt) >= RouterPoll {
		p.unlisted = PolicyKind{Kind: backend.CRDs(), Err: c.watchCRDs(ctx), triedAt: time.Now()}
	}
	if p.crds == nil {
		return []PolicyKind{p.unlisted}
	}
	p.stopOutdated()
	defer p.publish()
	for _, crd := range ByAge(p.crds.ByKey(policyCRDs)) {
		if !wanted(backend.HandlingOf(crd.Name, crd.Labels)) {
			continue
		}
		if _, known := p.byCRD[crd.Name]; !known {
			p.byCRD[crd.Name] = c.watchPolicies(ctx, crd)
		}
		if k := p.byCRD[crd.Name]; k.Handling != backend.Ignored {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// stopOutdated forgets each kind whose CRD has changed or gone, or that is due another try.
func (p *policyKinds) stopOutdated() {
	maps.DeleteFunc(p.byCRD, func(name string, k PolicyKind) bool {
		crd := p.crds.Get("", name)
		changed := crd == nil || crd.UID != k.crd.UID || crd.Generation != k.crd.Generation
		outdated := changed || (k.Err != nil && (time.Since(k.triedAt) >= RouterPoll || crd.ResourceVersion != k.crd.ResourceVersion)) ||
			(k.Cache != nil && apierrors.IsForbidden(k.LastError()))
		if outdated {
			k.stop()
		}
		return outdated
	})
}

func (p *policyKinds) publish() {
	var kinds []PolicyKind
	for _, name := range slices.Sorted(maps.Keys(p.byCRD)) {
		if k := p.byCRD[name]; k.Cache != nil {
			kinds = append(kinds, k)
		}
	}
	p.watched.Store(&kinds)
}

// WatchedPolicies returns the kinds that some call of Policies has started.
func (c *Cluster) WatchedPolicies() []PolicyKind { return ptr.Deref(c.policies.watched.Load(), nil) }

func (c *Cluster) watchCRDs(ctx context.Context) error {
	query := watch.Query{Resource: backend.CRDs().Resource, MetadataOnly: true}
	crds := watch.New(c.Watcher, query, func(full *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
		// Only a policy's CRD keeps its generation.
		kept := identity(full)
		if backend.HandlingOf(full.Name, full.Labels) != backend.Ignored {
			kept.Labels, kept.Generation = full.Labels, max(full.Generation, 1)
		}
		return &kept
	}, func(crd *metav1.ObjectMeta) []string {
		if crd.Generation == 0 {
			return nil
		}
		return []string{policyCRDs}
	})
	crds.OnChange(func(crd *metav1.ObjectMeta) {
		if crd.Generation == 0 {
			return
		}
		// With no routed Canary left, no step would stop the watch of a kind that has gone.
		if c.policies.mu.TryLock() {
			c.policies.stopOutdated()
			c.policies.publish()
			c.policies.mu.Unlock()
		}
		c.wakeRouted()
	})
	_, err := c.startWatch(ctx, crds)
	if err == nil {
		c.policies.crds, c.policies.byCRD = crds, map[string]PolicyKind{}
	}
	return err
}

func (c *Cluster) wakeRouted() {
	for _, canary := range c.Canaries.All() {
		if canary.Traffic != nil {
			c.wake(canary.Namespace, canary.Deployment)
		}
	}
}

// startWatch returns once the first list is in. If that fails, the watch is stopped again.
func (c *Cluster) startWatch(ctx context.Context, s watch.Source) (stop func(), err error) {
	lifetime, stop := context.WithCancel(c.lifetime)
	c.running.Go(func() { s.Run(lifetime) })
	for deadline := time.Now().Add(probeTimeout); !s.Synced() && err == nil; {
		time.Sleep(syncPoll)
		if err = cmp.Or(s.LastError(), ctx.Err()); err == nil && time.Now().After(deadline) {
			err = context.DeadlineExceeded
		}
	}
	if err != nil {
		stop()
	}
	return stop, err
}

type wirePolicy struct {
	wireMeta `json:"metadata"`
	Spec     map[string]any `json:"spec"`
	Status   struct {
		// Istio writes its own as text.
		ObservedGeneration any `json:"observedGeneration"`
	} `json:"status"`
}

func (c *Cluster) watchPolicies(ctx context.Context, crd *metav1.ObjectMeta) PolicyKind {
	k := PolicyKind{crd: crd, triedAt: time.Now(), stop: func() {}}
	whole := &unstructured.Unstructured{}
	whole.SetGroupVersionKind(backend.CRDs().GVK())
	if k.Err = c.API.Get(ctx, client.ObjectKey{Name: crd.Name}, whole); k.Err != nil {
		k.Kind.Resource, k.Handling = schema.ParseGroupResource(crd.Name).WithVersion(""), backend.HandlingOf(crd.Name, crd.Labels)
		return k
	}
	if k.Kind = backend.KindOf(whole); k.Handling == backend.Ignored {
		return k
	}
	query := watch.Query{Resource: k.Kind.Resource, Namespace: c.Namespace}
	if k.ClusterWide {
		query.Namespace = ""
	}
	var cached Kind[*Policy]
	cached = add(c, k.Name, query, trimPolicy(k.Kind, &cached), policyKeys)
	watch.OnKeptChange(cached.Cache, c.wakeForPolicy)
	stop, err := c.startWatch(ctx, cached)
	k.stop = func() {
		stop()
		if s, found := c.sources.LoadAndDelete(cached.GVK.GroupKind()); found {
			s.(*source).stopped.Store(true)
		}
	}
	if k.Err = err; err != nil {
		k.stop()
	} else {
		k.Cache = cached.Cache
	}
	return k
}

func trimPolicy(kind backend.Kind, cached *Kind[*Policy]) func(*wirePolicy) *Policy {
	return func(full *wirePolicy) *Policy {
		p := &Policy{Policy: kind.Read(full, full.Spec), Since: time.Now(), trial: &trial{}}
		if kind.Handling == backend.Bindings {
			p.Bind(full.Spec, full.Status.ObservedGeneration != nil)
		}
		before := cached.Get(p.Namespace, p.Name)
		if before != nil && before.UID == p.UID && before.Digest == p.Digest && slices.Equal(before.Targets, p.Targets) {
			p.Since, p.trial = before.Since, before.trial
		}
		return p
	}
}

func policyKeys(p *Policy) []string {
	if p.MadeFor != "" {
		return []string{OfGroups(p.Namespace, p.MadeFor)}
	}
	var keys []string
	for _, target := range p.Targets {
		keys = append(keys, ofService(target.Namespace, target.Service))
	}
	return keys
}

func (c *Cluster) wakeForPolicy(p *Policy) {
	c.wake(p.Namespace, p.MadeFor)
	for _, target := range p.Targets {
		if s := c.Services.Get(target.Namespace, target.Service); s != nil && p.Binding != nil {
			c.wake(s.Namespace, s.MadeFor)
		}
		c.wakeCanaries(ofService(target.Namespace, target.Service))
		c.wakeCanaries(ofService(target.Namespace, baseOf(target.Service)))
	}
}

// Naming returns the users' policies that name any of these Services.
func (k PolicyKind) Naming(s backend.Services) (found []*backend.Policy) {
	for _, name := range append([]string{s.Users}, s.Groups...) {
		for _, p := range k.ByKey(ofService(s.Namespace, name)) {
			if !slices.ContainsFunc(found, func(other *backend.Policy) bool { return other.UID == p.UID }) {
				found = append(found, &p.Policy)
			}
		}
	}
	return found
}
