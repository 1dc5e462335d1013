package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// reloadPause lets one reload serve many Canaries that are relabelled or deleted one after another.
const reloadPause = 3 * time.Second

// errReloading ends a step whose objects are not in the caches yet. The app is woken once they are.
var errReloading = errors.New("the app has moved from another shard, and is still being loaded")

// shard keeps most of the other shards' objects out of the caches, and lists them again once a step needs one.
type shard struct {
	mu sync.Mutex
	// needed has the keys that this shard's steps have asked for. Nothing that is filed under one is left out.
	needed map[string]bool
	// shared has those of them that are another shard's app, whose Service may reach one of this shard's.
	shared map[string]bool
	// missing has the keys under which something was left out. During a reload, those from before it are in wasMissing.
	missing, wasMissing map[string]bool
	// waiting has the apps that the next reload is for.
	waiting map[types.NamespacedName]bool
	due     chan struct{}
	// caches are those that leave objects out.
	caches []func(context.Context) error
	// readings are shared by all abridged Canaries, by whether a policy has generated them.
	readings map[bool]*Reading
	// These stay zero, and are shared by all that is abridged.
	noDetails ServiceDetails
	unfilled  v1alpha1.FilledIn
}

func newShard() *shard {
	return &shard{
		needed: map[string]bool{}, shared: map[string]bool{}, missing: map[string]bool{}, waiting: map[types.NamespacedName]bool{}, due: make(chan struct{}, 1),
		readings: map[bool]*Reading{false: {Foreign: true}, true: {Foreign: true, Written: fleet.Written{Generated: true}}},
	}
}

func (s *shard) reloads(cache func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caches = append(s.caches, cache)
}

// leavesOut reports whether only other shards' Canaries are filed under a key. The caller must then leave its object out.
func (c *Cluster) leavesOut(key string) bool {
	if c.Shard == nil {
		return false
	}
	s := c.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	canaries := c.Canaries.ByKey(key)
	if s.needed[key] || s.shared[key] || len(canaries) == 0 || slices.ContainsFunc(canaries, func(canary *Canary) bool { return !canary.Foreign }) {
		return false
	}
	s.missing[key] = true
	return true
}

// need keeps all that is filed under a key in the caches from now on. It fails until all of it is there.
func (c *Cluster) need(app types.NamespacedName, key string) error {
	if c.Shard == nil {
		return nil
	}
	s := c.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.needed[key] = true; !s.missing[key] && !s.wasMissing[key] {
		return nil
	}
	s.waiting[app] = true
	select {
	case s.due <- struct{}{}:
	default:
	}
	return errReloading
}

// Claim comes before an app is gathered for a step, and reports whether it is this shard's. One with no Canary is every
// shard's to clear up. It fails while what was left out of the app is being read.
func (c *Cluster) Claim(app types.NamespacedName) (ours bool, err error) {
	key := OfDeployment(app.Namespace, app.Name)
	if canary := Oldest(c.Canaries.ByKey(key)); canary != nil && canary.Foreign {
		return false, nil
	}
	return true, c.need(app, key)
}

// Route returns one of a router's, or nil.
func (a *App) Route(all Kind[*Route], named traffic.Route) (*Route, error) {
	if err := a.Cluster.need(a.NamespacedName, ofRoute(a.Namespace, named)); err != nil {
		return nil, err
	}
	return all.Get(a.Namespace, named.Name), nil
}

// needServices fails while a Service that the app shares with another shard's is being read.
func (a *App) needServices() (err error) {
	if a.Cluster.Shard == nil {
		return nil
	}
	for _, s := range append(slices.Clip(a.Nearby()), a.Service, a.Cluster.Services.Get(a.Namespace, a.PreviewService())) {
		if s != nil && s.abridgedFor != "" {
			a.Cluster.shard.share(OfDeployment(s.Namespace, s.abridgedFor))
			err = cmp.Or(a.Cluster.need(a.NamespacedName, OfDeployment(s.Namespace, s.abridgedFor)), errReloading)
		}
	}
	return err
}

func (s *shard) share(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared[key] = true
}

// Disclaim is for an app that takes no more steps in this shard.
func (c *Cluster) Disclaim(app types.NamespacedName) {
	c.shard.mu.Lock()
	defer c.shard.mu.Unlock()
	delete(c.shard.needed, OfDeployment(app.Namespace, app.Name))
}

func (c *Cluster) reloadOnDemand() {
	for {
		select {
		case <-c.shard.due:
			c.reload()
		case <-c.lifetime.Done():
			return
		}
		select {
		case <-time.After(reloadPause):
		case <-c.lifetime.Done():
		}
	}
}

func (c *Cluster) reload() {
	s := c.shard
	s.mu.Lock()
	caches, wanted := slices.Clone(s.caches), len(s.waiting) > 0
	if wanted {
		s.missing, s.wasMissing = map[string]bool{}, s.missing
	}
	s.mu.Unlock()
	if !wanted {
		return
	}
	for _, reload := range caches {
		if reload(c.lifetime) != nil {
			return
		}
	}
	s.mu.Lock()
	waiting := slices.Collect(maps.Keys(s.waiting))
	s.wasMissing = nil
	clear(s.waiting)
	s.mu.Unlock()
	for _, app := range waiting {
		c.Wake(app)
	}
}

// abridge leaves of another shard's Canary what it names, and what a policy's status counts. One that has no status yet
// or is a duplicate stays whole, since the shard of its Deployment's oldest Canary reports on it.
func (s *shard) abridge(c *Canary) *Canary {
	status := &c.Whole.Status
	if c.Foreign = true; status.Reason == "" || status.Reason == string(rollout.ReasonDuplicateCanary) {
		return c
	}
	kept := &Canary{new(identity(c)), c.Deployment, c.Service, c.Traffic, &s.unfilled, nil, s.readings[c.Written.Generated]}
	if status.Policy != nil {
		kept.FilledIn = &v1alpha1.FilledIn{Policy: status.Policy, Lacks: status.Lacks}
	}
	return kept
}
