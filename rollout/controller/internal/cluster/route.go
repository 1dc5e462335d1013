package cluster

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/nginx"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// RouterPoll is how often a router that is not installed is looked for again.
const RouterPoll = 15 * time.Second

// probeTimeout keeps a kind that hangs, as behind a dead conversion webhook, from tying up every worker.
const probeTimeout = 10 * time.Second

// routeKind is watched only once a Canary names it: its CRD may never be installed.
type routeKind struct {
	mu     sync.Mutex
	routes Kind[*Route]
	// refusal is why it could not be listed at refusedAt.
	refusal   error
	refusedAt time.Time
}

func newRouteKinds() map[string]*routeKind {
	kinds := map[string]*routeKind{}
	for _, router := range routers.All() {
		kinds[router.Kind()] = &routeKind{}
	}
	return kinds
}

// Routes returns a router's routes. It fails with the API server's own error where they cannot be listed.
func (c *Cluster) Routes(ctx context.Context, router traffic.Router) (Kind[*Route], error) {
	found, err := c.watchRoutes(ctx, router)
	if err == nil && !found.Synced() {
		err = awaitSync(ctx, found)
	}
	return found, err
}

func (c *Cluster) watchRoutes(ctx context.Context, router traffic.Router) (Kind[*Route], error) {
	k := c.routes[router.Kind()]
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.routes.Cache != nil || time.Since(k.refusedAt) < RouterPoll {
		return k.routes, k.refusal
	}
	query := watch.Query{Resource: router.Resource(), Namespace: c.Namespace}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	k.refusal = c.Watcher.Get().AbsPath(watch.Path(query.Resource, query.Namespace)).Param("limit", "1").Do(ctx).Error()
	if Unlistable(k.refusal) || ctx.Err() != nil {
		k.refusedAt = time.Now()
	}
	if k.refusal == nil {
		k.routes = add(c, router.Kind(), query, func(raw *wireRoute) *Route {
			if c.leavesOut(ofRoute(raw.Namespace, traffic.Route{Kind: router.Kind(), Name: raw.Name})) {
				return nil
			}
			return trimRoute(raw, router)
		}, keysOfRoute)
		c.shard.reloads(k.routes.Reload)
		k.routes.OnChange(func(r *Route) { c.wakeForRoute(router.Kind(), r) })
		c.run(k.routes)
	}
	return k.routes, k.refusal
}

// UntilNextProbe is how long a kind that could not be listed is left alone.
func (c *Cluster) UntilNextProbe(router traffic.Router) time.Duration {
	k := c.routes[router.Kind()]
	k.mu.Lock()
	defer k.mu.Unlock()
	return time.Until(k.refusedAt.Add(RouterPoll))
}

// Unlistable reports whether a kind of route is not installed, or not the daemon's to read.
func Unlistable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

type wireRoute struct {
	wireMeta `json:"metadata"`
	Spec     jsontext.Value `json:"spec"`
	Status   jsontext.Value `json:"status"`
}

// Route is one of any router's.
type Route struct {
	metav1.ObjectMeta
	// JSON is the route without kubectl's copy of it, and without its managed fields.
	JSON []byte
	// Writer is the field manager, other than Haldane, that wrote to it last.
	Writer string
	// Claimed says that Haldane still owns a field of the spec, and Applied that someone applies it server-side.
	Claimed, Applied bool
	// MadeFor names the user's Deployment, for a route of Haldane's own. Rival marks a canary Ingress of anyone else's.
	MadeFor string
	Rival   bool
}

func trimRoute(raw *wireRoute, router traffic.Router) *Route {
	delete(raw.Annotations, corev1.LastAppliedConfigAnnotation)
	metadata := metav1.ObjectMeta{
		Namespace: raw.Namespace, Name: raw.Name, UID: raw.UID, Generation: raw.Generation, Labels: raw.Labels, Annotations: raw.Annotations,
	}
	text, _ := json.Marshal(struct { // it was decoded from JSON
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metav1.ObjectMeta `json:"metadata"`
		Spec       json.RawMessage   `json:"spec,omitempty"`
		Status     json.RawMessage   `json:"status,omitempty"`
	}{router.Resource().GroupVersion().String(), router.Kind(), metadata, json.RawMessage(raw.Spec), json.RawMessage(raw.Status)})
	r := &Route{ObjectMeta: identity(raw), JSON: text, Writer: raw.Claims.lastWriter(), Claimed: raw.Claims.onSpec(), Applied: raw.Claims.applied()}
	if raw.Labels[hold.Label] == hold.Group {
		r.MadeFor = raw.Annotations[workload.DeploymentAnnotation]
	}
	r.Rival = r.MadeFor == "" && nginx.IsCanary(raw.Annotations)
	return r
}

func keysOfRoute(r *Route) []string {
	switch {
	case r.MadeFor != "":
		return []string{OfGroups(r.Namespace, r.MadeFor)}
	case r.Rival:
		return []string{OfNamespace(r.Namespace)}
	}
	return nil
}

// Object decodes the route afresh, so the caller may change the result.
func (r *Route) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	_ = kjson.Unmarshal(r.JSON, &object.Object) // trimRoute encoded it
	return object
}
