package controller

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/haldane-dev/haldane/lab/fakeapi"
)

// routerEvent takes those about Ingresses and Istio's subsets.
func (w *world) routerEvent(what string, args []string) {
	switch what {
	case "ingress": // its name, its one path, and perhaps annotations
		w.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {rules: [{host: example.com,
			http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]}}`, args[0], strings.Join(args[2:], " "), args[1])
	case "subsets": // the labels of the one that gets the traffic
		w.apply(`{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: rule}, spec: {host: shop,
			subsets: [{name: stable, labels: {%s}, trafficPolicy: {tls: {mode: SIMPLE}}}, {name: canary, labels: {app: shop}}]}}`, strings.Join(args, " "))
		w.apply(`{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: shop}, spec: {hosts: [shop], http: [{route: [
			{destination: {host: shop, subset: stable}, weight: 100}, {destination: {host: shop, subset: canary}, weight: 0}]}]}}`)
	case "bind": // a Service that an ALB has a target group for, and whether its targets are registered
		status := map[string]string{"registered": "observedGeneration: 1"}[args[1]]
		w.apply(`{apiVersion: elbv2.k8s.aws/v1, kind: TargetGroupBinding, metadata: {name: k8s-%[1]s},
			spec: {serviceRef: {name: %[1]s, port: 80}}, status: {%[2]s}}`, args[0], status)
	}
}

var routeDetail = regexp.MustCompile(`"(?:serviceName|host|subset|weight|path|[^"]*/canary-weight|[^"]*/canary-by-header)":"?([^",}]*)|"service":{"name":"([^"]*)`)

// routeFacts lists a route's hosts, paths, backends and weights, in the order of its JSON.
func routeFacts(o *fakeapi.Object) []fact {
	var details []string
	if o != nil {
		text, _ := json.Marshal([]any{o.GetAnnotations(), o.Object["spec"]})
		for _, found := range routeDetail.FindAllStringSubmatch(strings.ReplaceAll(string(text), `\"`, `"`), -1) {
			details = append(details, fmt.Sprint(found[1], found[2]))
		}
	}
	return []fact{{"has", strings.Join(details, ",")}}
}
