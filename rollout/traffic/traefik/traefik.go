// Package traefik splits the traffic of weighted TraefikServices.
package traefik

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// maxMirroredBody bounds what Traefik holds in memory for each request, which by default is the whole body.
const maxMirroredBody int64 = 1 << 20

// Router edits TraefikServices, which have no status.
func Router() traffic.Router {
	resource := schema.GroupVersionResource{Group: "traefik.io", Version: "v1alpha1", Resource: "traefikservices"}
	return edit.Router{RouterField: "traefik", RouteKind: "TraefikService", RouteResource: resource, Change: change}
}

func change(e *edit.Edit) error {
	d := edit.References(e.Route.GetNamespace(), math.MaxInt32)
	stopMirroring(e, d)
	weighted := edit.Child(e.Spec, "weighted")
	if weighted == nil {
		if e.Restoring() {
			return nil
		}
		return fmt.Errorf("spec.weighted: only a weighted TraefikService can be split; put the Service %s in one, and name that in the Canary", e.Service)
	}
	if _, err := e.Divide(d, []edit.List{{Path: "spec.weighted", Rule: weighted, Key: "services"}}); err != nil {
		return err
	}
	families := e.Families(d, edit.Objects(weighted["services"]))
	switch {
	case e.Restoring() || !slices.ContainsFunc(families, func(f *edit.Family) bool { return f.Ours }):
		unstick(e, weighted)
		return nil
	case len(e.Pickers()) > 0:
		return fmt.Errorf("spec: a TraefikService cannot match requests by header or cookie; remove the Canary's %s, or route with Gateway API", e.Pickers()[0].Field)
	}
	if err := stick(e, weighted, len(families) == 1); err != nil {
		return err
	}
	return mirror(e, d, weighted)
}

func unstick(e *edit.Edit, weighted edit.Object) {
	name := edit.Text(edit.Child(weighted, "sticky", "cookie"), "name")
	if name != "" && regexp.MustCompile("-"+regexp.QuoteMeta(e.Services.Canary)+"-[0-9]+(-[0-9]+)?$").MatchString(name) {
		delete(weighted, "sticky")
	}
}

// stick gives each percentage a cookie of its own. Traefik honours a cookie for as long as its group is
// listed, so under one name the clients that main has had would never reach the canary.
func stick(e *edit.Edit, weighted edit.Object, lone bool) error {
	unstick(e, weighted)
	switch {
	case e.StickyCookie == "" || len(e.Parts()) == 1:
		return nil
	case weighted["sticky"] != nil:
		return errors.New("spec.weighted.sticky: is set already; remove it, or the Canary's spec.traffic.stickyCookie")
	case !lone:
		return notAlone(e, "stickyCookie")
	}
	percent := strings.NewReplacer(".", "-", "%", "").Replace(e.Percent.String())
	weighted["sticky"] = edit.Object{"cookie": edit.Object{"name": e.StickyCookie + "-" + e.Services.Canary + "-" + percent, "httpOnly": true}}
	return nil
}

// mirror turns weighted into mirroring, whose fields are those of one backend.
func mirror(e *edit.Edit, d edit.Dialect, weighted edit.Object) error {
	backends := edit.Objects(weighted["services"])
	switch {
	case len(e.Mirrored()) == 0:
		return nil
	case len(backends) > 1:
		return notAlone(e, "mirror")
	case len(weighted) > 1 || len(e.Spec) > 1:
		return errors.New("spec: mirroring would lose the settings other than weighted.services, such as sticky; remove them, or remove the Canary's spec.traffic.mirror")
	case e.Mirror%1_00 != 0:
		return errors.New("spec: Traefik mirrors only whole percentages; round the Canary's spec.traffic.mirror")
	}
	var mirrors []edit.Object
	for _, service := range e.Mirrored() {
		copied := d.Renamed(edit.Copy(backends[0], "weight"), service)
		copied["percent"] = int64(e.Mirror / 1_00)
		mirrors = append(mirrors, copied)
	}
	backends[0]["mirrors"], backends[0]["maxBodySize"] = edit.Array(mirrors), maxMirroredBody
	e.Spec["mirroring"] = backends[0]
	delete(e.Spec, "weighted")
	return nil
}

func stopMirroring(e *edit.Edit, d edit.Dialect) {
	mirroring := edit.Child(e.Spec, "mirroring")
	mirrors := edit.Objects(mirroring["mirrors"])
	all := len(mirrors)
	mirrors = slices.DeleteFunc(mirrors, func(m edit.Object) bool { return e.IsGroup(d.Service(m)) })
	switch {
	case len(mirrors) == all && !e.IsGroup(d.Service(mirroring)):
	case len(mirrors) > 0: // the owner has added some, so it stays
		if mirroring["mirrors"] = edit.Array(mirrors); e.IsGroup(d.Service(mirroring)) {
			d.Rename(mirroring, e.Service)
		}
	case e.Spec["weighted"] != nil: // applying the manifest again adds it, and leaves ours
		delete(e.Spec, "mirroring")
	default:
		e.Spec["weighted"] = edit.Object{"services": []any{edit.Copy(mirroring, "mirrors", "maxBodySize", "mirrorBody")}}
		delete(e.Spec, "mirroring")
	}
}

func notAlone(e *edit.Edit, feature string) error {
	return fmt.Errorf("spec.weighted.services: the Canary's spec.traffic.%s would affect the other backends; "+
		"remove it, or give the Service %s a TraefikService of its own", feature, e.Service)
}
