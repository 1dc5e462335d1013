package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const backendAdvice = "make the app's own Service the only backend of the route. Haldane adds the Services of the canary and the control"

// routeNames reads a name, and a list of names or of things with names, as one name or else a list.
func routeNames(one, many *document.Value, read func(*document.Value) string) (string, v1alpha1.Names) {
	var names []string
	if one.Exists() {
		names = append(names, read(one))
	}
	for _, item := range many.Items() {
		if item.IsMap() {
			item = item.Get("name")
		}
		names = appendOnce(names, read(item))
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) == 1 {
		return names[0], nil
	}
	return "", names
}

// hasRoutes reports a router of which no route can be used.
func (o *object) hasRoutes(at *document.Value, one string, more v1alpha1.Names) bool {
	if one == "" && len(more) == 0 {
		o.lose(at, "names no route that Haldane can manage in the Canary's own namespace. With no other router, pod counts split the traffic")
		return false
	}
	return true
}

func (o *object) readArgoRouting(routing *document.Value) {
	if !routing.Exists() {
		// Without a router, Argo takes the canary's pods out of the replicas. An autoscaler would fight that.
		scaled := slices.ContainsFunc(o.objects, func(other *object) bool { return other.scalesRollout() == o.name })
		if !scaled && o.root.Get("spec", "replicas").Exists() {
			o.canary.Spec.Overprovision = new(false)
		}
		return
	}
	o.readIstio(routing.Get("istio"))
	o.readNginx(routing.Get("nginx"))
	o.readALB(routing.Get("alb"))
	if traefik := routing.Get("traefik"); traefik.Exists() {
		o.traffic().Traefik = &v1alpha1.Traefik{TraefikService: readName(traefik.Get("weightedTraefikServiceName"))}
		o.moving(Check, traefik, backendAdvice)
	}
	for _, plugin := range routing.Get("plugins").Fields() {
		if plugin.Key() == "argoproj-labs/gatewayAPI" {
			o.readGatewayPlugin(plugin)
		} else {
			o.lose(plugin, "%s", routerAdvice)
		}
	}
	o.loseEach(routing, routerAdvice, "smi", "ambassador", "appMesh", "apisix")
	o.loseEach(routing, "is not needed: Haldane adds and removes its own rules for a header or a mirror", "managedRoutes")
}

func (o *object) readIstio(istio *document.Value) {
	if !istio.Exists() {
		return
	}
	one, more := routeNames(istio.Get("virtualService", "name"), istio.Get("virtualServices"), o.virtualService)
	if !o.hasRoutes(istio, one, more) {
		return
	}
	o.traffic().Istio = &v1alpha1.Istio{VirtualService: one, VirtualServices: more}
	for _, service := range append([]*document.Value{istio.Get("virtualService")}, istio.Get("virtualServices").Items()...) {
		o.waive(service.Get("routes"), "every HTTP route to the app's Service is split, not only these")
		o.loseEach(service, "only HTTP routes are split, so these routes send no traffic to the canary", "tlsRoutes", "tcpRoutes")
	}
	if rule := istio.Get("destinationRule"); rule.Exists() {
		rule.Skip()
		o.moving(Check, rule, "is not needed, because Haldane finds the subsets itself. Route only to the stable subset, and remove rollouts-pod-template-hash from its labels")
	} else {
		o.moving(Check, istio, backendAdvice)
	}
}

// virtualService reads name, or name.namespace, which is empty unless that is the Rollout's own.
func (o *object) virtualService(at *document.Value) string {
	name, namespace, elsewhere := strings.Cut(readName(at), ".")
	if elsewhere && namespace != o.namespace {
		o.lose(at, "a route must be in the Canary's own namespace")
		return ""
	}
	return name
}

func (o *object) readNginx(nginx *document.Value) {
	if !nginx.Exists() {
		return
	}
	one, more := routeNames(nginx.Get("stableIngress"), nginx.Get("stableIngresses"), readName)
	if !o.hasRoutes(nginx, one, more) {
		return
	}
	o.traffic().Nginx = &v1alpha1.Nginx{Ingress: one, Ingresses: more}
	o.moving(Check, nginx, "Argo created a canary Ingress in addition to yours. Delete it, because nginx allows only one")
	o.readAnnotationPrefix(nginx, "nginx.ingress.kubernetes.io")
}

// readNginxAnnotations carries a header or a cookie over into the phase at 0%, if there is one.
func (t *argoTimeline) readNginxAnnotations(nginx *document.Value) {
	previews := len(t.phases) > 0 && t.phases[0].percent == 0 && t.phases[0].needsPods && t.routed()
	for key, prefix := range map[string]string{"additionalIngressAnnotations": "", "canaryIngressAnnotations": "nginx.ingress.kubernetes.io/"} {
		annotations := nginx.Get(key)
		header, value := annotations.Get(prefix+"canary-by-header"), annotations.Get(prefix+"canary-by-header-value")
		cookie, carried := annotations.Get(prefix+"canary-by-cookie"), map[*document.Value]bool{}
		if previews {
			carried[header] = !annotations.Get(prefix+"canary-by-header-pattern").Exists() && t.setHeader(header.Text(), cmp.Or(value.Text(), "always"))
			carried[value], carried[cookie] = carried[header], t.setCookie(cookie.Text(), "always")
		}
		for _, annotation := range annotations.Fields() {
			if carried[annotation] {
				t.waive(annotation, "applies only in the phase at 0%")
			} else {
				t.lose(annotation, "is not on Haldane's canary Ingress. For a header or a cookie, set traffic.header or traffic.cookie, with a phase at 0%%")
			}
		}
	}
}

func (o *object) readALB(alb *document.Value) {
	if !alb.Exists() {
		return
	}
	one, more := routeNames(alb.Get("ingress"), alb.Get("ingresses"), readName)
	if !o.hasRoutes(alb, one, more) {
		return
	}
	o.traffic().ALB = &v1alpha1.ALB{Ingress: one, Ingresses: more}
	o.moving(Check, alb, "make the app's own Service the only target group of the Ingress's action. Haldane adds the Services of the canary and the control")
	o.waiveEach(alb, "is not needed: Haldane splits each backend or action that leads to the app's Service", "servicePort", "rootService")
	if sticky := alb.Get("stickinessConfig"); sticky.Get("enabled").Bool() {
		o.setSticky(sticky, "haldane")
	} else {
		sticky.Get("durationSeconds").Skip()
	}
	o.readAnnotationPrefix(alb, "alb.ingress.kubernetes.io")
}

// readAnnotationPrefix counts another prefix as a lost check, since the weights would then move no traffic.
func (o *object) readAnnotationPrefix(router *document.Value, usual string) {
	if prefix := router.Get("annotationPrefix"); cmp.Or(prefix.Text(), usual) != usual {
		o.loseCheck(prefix, "Haldane writes annotations only under %s, so your controller may not follow its weights", usual)
	}
}

func (o *object) readGatewayPlugin(plugin *document.Value) {
	with := &v1alpha1.GatewayAPI{}
	if namespace := plugin.Get("namespace").Text(); namespace == "" || cmp.Or(o.namespace, namespace) == namespace {
		with.HTTPRoute, with.HTTPRoutes = routeNames(plugin.Get("httpRoute"), plugin.Get("httpRoutes"), readName)
		with.GRPCRoute, with.GRPCRoutes = routeNames(plugin.Get("grpcRoute"), plugin.Get("grpcRoutes"), readName)
	}
	if !o.hasRoutes(plugin, with.HTTPRoute+with.GRPCRoute, slices.Concat(with.HTTPRoutes, with.GRPCRoutes)) {
		return
	}
	o.traffic().GatewayAPI = with
	o.moving(Check, plugin, backendAdvice)
	for _, route := range slices.Concat(plugin.Get("httpRoutes").Items(), plugin.Get("grpcRoutes").Items()) {
		if route.IsMap() {
			o.waive(route.Get("useHeaderRoutes"), "is not needed: traffic.header applies in every route")
		}
	}
	o.loseEach(plugin, "only HTTPRoutes and GRPCRoutes are split, so this route sends no traffic to the canary", "tcpRoute", "tcpRoutes", "tlsRoute", "tlsRoutes")
}
