package convert

import (
	"regexp"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// cookiePattern is how people write a regular expression for one cookie among others.
var cookiePattern = regexp.MustCompile(`^(?:\^\(\.\*\?;\s*\)\?|\.\*)\(?([\w-]+)=([\w-]+)\)?(?:\(;\.\*\)\?\$|\.\*)$`)

func (t *flaggerTimeline) readService() {
	service := t.spec.Get("service")
	t.setService(service.Get("name"))
	t.readRouter(service)
	var unread []string
	for _, field := range service.Fields() {
		if field.Skip(); field.Key() != "name" {
			unread = append(unread, field.Key())
		}
	}
	if len(unread) > 0 {
		t.moving(Lost, service, "Flagger created the Service %s and its routes, but Haldane does not. Create them yourself, with these settings: %.500s", t.service(), strings.Join(unread, ", "))
	}
}

// impliedProvider goes by the route that Flagger made, or by the fields that only one router has, where Flagger's own flag chose the provider.
func (t *flaggerTimeline) impliedProvider(service *document.Value) string {
	providers := map[string]string{"VirtualService": "istio", "HTTPRoute": "gatewayapi", "TraefikService": "traefik"}
	for _, route := range t.objects {
		if providers[route.kind] != "" && route.name == t.service() && route.namespace == t.namespace &&
			route.peek("metadata.ownerReferences[0].kind") == "Canary" {
			return providers[route.kind]
		}
	}
	switch {
	case service.Get("gatewayRefs").Exists():
		return "gatewayapi"
	case service.Get("gateways").Exists() || service.Get("trafficPolicy").Exists() || service.Get("delegation").Exists():
		return "istio"
	case t.spec.Get("ingressRef").Exists():
		return "nginx"
	}
	return ""
}

func (t *flaggerTimeline) readRouter(service *document.Value) {
	provider := t.spec.Get("provider")
	name, _, _ := strings.Cut(provider.Text(), ":")
	if name == "" {
		if name = t.impliedProvider(service); name != "" {
			t.note(Check, provider, "is not set, so Flagger's own flag chose the router. From the rest of the input, Haldane assumes %s", name)
		}
	}
	// Flagger names each route that it makes after the Service.
	switch ingress := t.spec.Get("ingressRef"); name {
	case "gatewayapi":
		t.traffic().GatewayAPI = &v1alpha1.GatewayAPI{HTTPRoute: t.service()}
	case "istio":
		t.traffic().Istio = &v1alpha1.Istio{VirtualService: t.service()}
	case "traefik":
		t.traffic().Traefik = &v1alpha1.Traefik{TraefikService: t.service()}
	case "nginx":
		if ingress.Exists() {
			skip(ingress, "apiVersion", "kind")
			t.traffic().Nginx = &v1alpha1.Nginx{Ingress: readName(ingress.Get("name"))}
			t.moving(Check, ingress, "Flagger created a canary Ingress in addition to yours. Delete it, because nginx allows only one")
			return
		}
		t.lose(provider, "needs an ingressRef. With no router, pod counts split the traffic")
	case "kubernetes":
	case "":
		t.note(Lost, provider, "is not set, so Flagger's own flag chose the router. The Canary has no router unless you set `traffic`")
	default:
		t.lose(provider, "%s", routerAdvice)
	}
	for _, route := range traffic.Routes(t.canary.Spec.Traffic) {
		t.moving(Check, provider, "Flagger created the %s. Create your own with that name, with the app's Service as its backend", route)
	}
	t.loseEach(t.spec, "is not a route that Haldane manages for this provider", "ingressRef", "routeRef", "upstreamRef")
}

// readMatch carries over a rule of an A/B test that is one header or one cookie. Any other rule would be widened, so it is left out.
func (t *flaggerTimeline) readMatch(rule *document.Value) {
	if headers := rule.Get("headers").Fields(); len(rule.Fields()) == 1 && len(headers) == 1 && len(headers[0].Fields()) == 1 {
		name, exact := headers[0].Key(), headers[0].Get("exact").Text()
		cookie := cookiePattern.FindStringSubmatch(headers[0].Get("regex").Text())
		switch {
		case !strings.EqualFold(name, "cookie"):
			if t.setHeader(name, exact) {
				return
			}
		case cookie != nil:
			if t.setCookie(cookie[1], cookie[2]) {
				return
			}
		case t.routed() && t.traffic().Nginx != nil:
			// For nginx, Flagger takes the value for the cookie's name.
			if t.setCookie(exact, "always") {
				return
			}
		}
	}
	t.lose(rule, "these requests no longer reach the canary. Haldane supports only one exact header and one cookie, with a router that can match them")
}
