package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// These sizes are the CRD's too.
const (
	maxRoutes     = 16
	maxMatchName  = 128
	maxMatchValue = 256
)

const maxDrainDelay = 30 * time.Minute

const routerFields = "gatewayAPI, istio, nginx, alb, traefik or traefikV1"

// ReadTraffic returns the features that a valid spec asks of its router, and its drain delay.
func ReadTraffic(spec *v1alpha1.Traffic) (features traffic.Split, drainDelay time.Duration) {
	if spec == nil {
		return features, 0
	}
	r := &canaryReader{}
	return r.features(nil, spec), r.drainDelay(nil, spec)
}

func (r *canaryReader) traffic(path *field.Path, spec *v1alpha1.Traffic, percentages []rollout.Percent) {
	r.drainDelay(path, spec)
	features := r.features(path, spec)
	routers := traffic.Routers(spec)
	switch {
	case len(routers) > 0:
	case !spec.Switch:
		r.errs = append(r.errs, field.Required(path,
			"name a route under "+routerFields+"; or set switch for blue/green with no router; or remove spec.traffic to split by pod count"))
		return
	case len(percentages) != 1 || percentages[0] != 0:
		r.forbidden(path.Child("switch"),
			"without a router, a Service sends traffic to one version at a time; use one phase at 0% before stable, such as percentages: [0], or name a route")
	}
	for _, router := range routers {
		r.routes(path.Child(router.Field), router.Routes)
	}
	if spec.PreviewService != "" {
		r.name(path.Child("previewService"), spec.PreviewService, "Service", validation.IsDNS1123Label)
	}

	// A feature applies in each router that has it. The others send main the requests that it would have picked or copied.
	matches := func(c traffic.Choice) bool { return c.Matches }
	for _, feature := range []struct {
		field, able string
		asked, at0  bool
		can         func(traffic.Choice) bool
	}{
		{"header", "gatewayAPI, istio or nginx", spec.Header != nil, true, matches},
		{"cookie", "gatewayAPI, istio or nginx", spec.Cookie != nil, true, matches},
		{"mirror", "gatewayAPI, traefik or istio", features.Mirror > 0, true, func(c traffic.Choice) bool { return c.Mirrors }},
		{"stickyCookie", "traefik or alb", spec.StickyCookie != "", false, func(c traffic.Choice) bool { return c.Sticks }},
	} {
		switch {
		case !feature.asked:
		case !slices.ContainsFunc(routers, feature.can):
			r.forbidden(path.Child(feature.field), fieldsOf(routers)+" cannot do this; remove it, or route with "+feature.able)
		case feature.at0 && !slices.Contains(percentages, 0):
			r.forbidden(path.Child(feature.field), "applies only to a phase at 0%; start spec.percentages with 0, or remove it")
		}
	}
	r.routerLimits(path, spec, features, percentages)
}

func fieldsOf(routers []traffic.Choice) string {
	var fields []string
	for _, router := range routers {
		fields = append(fields, router.Field)
	}
	return cmp.Or(strings.Join(fields, " and "), "a Service without a router")
}

func (r *canaryReader) routes(path *field.Path, kinds []traffic.RouteFields) {
	if !slices.ContainsFunc(kinds, func(fields traffic.RouteFields) bool { return fields.One != "" || len(fields.More) > 0 }) {
		r.name(path.Child(kinds[0].OneField), "", kinds[0].Kind, nil)
	}
	for _, fields := range kinds {
		if fields.One != "" {
			r.name(path.Child(fields.OneField), fields.One, fields.Kind, validation.IsDNS1123Subdomain)
		}
		list := path.Child(fields.MoreField)
		if r.tooMany(list, len(fields.More), maxRoutes) {
			continue
		}
		for i, name := range fields.More {
			r.name(list.Index(i), name, fields.Kind, validation.IsDNS1123Subdomain)
			if name != "" && (name == fields.One || slices.Contains(fields.More[:i], name)) {
				r.invalid(list.Index(i), name, "is named twice; name each route once")
			}
		}
	}
}

func (r *canaryReader) drainDelay(path *field.Path, spec *v1alpha1.Traffic) time.Duration {
	drainDelay := r.duration(path.Child("drainDelay"), cmp.Or(spec.DrainDelay, "15s"), 0)
	if drainDelay > maxDrainDelay {
		r.invalid(path.Child("drainDelay"), spec.DrainDelay, "must be at most 30m; set it to the longest time that the router needs to apply a change")
	}
	return drainDelay
}

func (r *canaryReader) features(path *field.Path, spec *v1alpha1.Traffic) (features traffic.Split) {
	if spec.Header != nil {
		features.Header = r.match(path.Child("header"), spec.Header, "header")
		if value := spec.Header.Value; value != strings.TrimSpace(value) || strings.ContainsFunc(value, unicode.IsControl) {
			r.invalid(path.Child("header", "value"), value, "is not a valid header value; remove control characters, and leading or trailing spaces")
		}
	}
	if spec.Cookie != nil {
		features.Cookie = r.match(path.Child("cookie"), spec.Cookie, "cookie")
		// Clients quote a value that has a space or a comma, each in its own way.
		if value := spec.Cookie.Value; (&http.Cookie{Name: "name", Value: value}).Valid() != nil || strings.ContainsAny(value, " ,") {
			r.invalid(path.Child("cookie", "value"), value, "is not a valid cookie value; use ASCII without spaces, quotes, commas, semicolons or backslashes")
		}
	}
	if spec.Mirror != "" {
		features.Mirror, _ = r.percent(path.Child("mirror"), spec.Mirror)
	}
	if features.StickyCookie = spec.StickyCookie; spec.StickyCookie != "" {
		r.token(path.Child("stickyCookie"), spec.StickyCookie, "cookie")
	}
	return features
}

func (r *canaryReader) match(path *field.Path, match *v1alpha1.Match, kind string) traffic.Match {
	r.token(path.Child("name"), match.Name, kind)
	if match.Value == "" {
		r.errs = append(r.errs, field.Required(path.Child("value"), "set the exact value that sends a request to the canary"))
	} else if len(match.Value) > maxMatchValue {
		r.errs = append(r.errs, field.TooLong(path.Child("value"), "", maxMatchValue))
	}
	return traffic.Match(*match)
}

// token checks the name of a header or cookie, which HTTP spells alike.
func (r *canaryReader) token(path *field.Path, name, kind string) {
	switch {
	case name == "":
		r.errs = append(r.errs, field.Required(path, "name the "+kind))
	case len(name) > maxMatchName:
		r.errs = append(r.errs, field.TooLong(path, "", maxMatchName))
	case (&http.Cookie{Name: name}).Valid() != nil:
		r.invalid(path, name, "is not a valid "+kind+" name; write only the name, using letters, digits, - and _")
	}
}
