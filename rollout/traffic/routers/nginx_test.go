package routers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

const busyIngress = `
metadata:
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
    kubernetes.io/tls-acme: "true"
    external-dns.alpha.kubernetes.io/hostname: www.example.com
    meta.helm.sh/release-name: shop
    argocd.argoproj.io/tracking-id: shop:networking.k8s.io/Ingress:prod/front
    nginx.ingress.kubernetes.io/server-snippet: deny all;
    nginx.ingress.kubernetes.io/load-balance: ewma
    nginx.ingress.kubernetes.io/service-upstream: "true"
spec:
  ingressClassName: public
  tls: [{hosts: [example.com], secretName: front}]
  defaultBackend: {service: {name: shop, port: {number: 80}}}
  rules:
  - host: bare.example.com
  - host: example.com
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
      - {path: /, pathType: ImplementationSpecific, backend: {service: {name: shop, port: {name: http}}}}
      - {path: /icons, pathType: Prefix, backend: {resource: {kind: Bucket, name: shop}}}
  - http: {paths: [{path: /api, pathType: Exact, backend: {service: {name: shop, port: {number: 8080}}}}]}
`

func TestTheCanaryIngressHasOnlyWhatItNeeds(t *testing.T) {
	r := parse(t, "nginx", busyIngress)
	split := splitOf("shop", traffic.Split{Header: traffic.Match{Name: "X-Try", Value: "yes"}}, at(12).Split)
	require.NoError(t, routerOf(r).Apply(r, split))
	assert.Equal(t, parse(t, "nginx", busyIngress), r, "a renamed backend would fail requests")
	made, err := yaml.Marshal(routerOf(r).Companion(r, split).Object)
	require.NoError(t, err)
	assert.YAMLEq(t, `
metadata:
  name: shop-canary.front
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "24"
    nginx.ingress.kubernetes.io/canary-weight-total: "10000"
    nginx.ingress.kubernetes.io/load-balance: round_robin
    nginx.ingress.kubernetes.io/service-upstream: "true"
    external-dns.alpha.kubernetes.io/controller: haldane
spec:
  ingressClassName: public
  rules:
  - {host: example.com, http: {paths: [{path: /, pathType: ImplementationSpecific, backend: {service: {name: shop-groups, port: {name: http}}}}]}}
  - {http: {paths: [{path: /api, pathType: Exact, backend: {service: {name: shop-groups, port: {number: 8080}}}}]}}
`, string(made))
	assert.Contains(t, routerOf(r).Traits(r, split).Uneven, "service-upstream")
}

func TestAtZeroOnlyPickedRequestsLeaveMainAndOnlyForTheCanary(t *testing.T) {
	r := ingressFor(t, "nginx", "{kubernetes.io/ingress.class: inside}", "/ shop")
	assert.Nil(t, routerOf(r).Companion(r, splitOf("shop", traffic.Split{}, preview())))
	canary := typed(t, routerOf(r).Companion(r, splitOf("shop", nginxKit().features, preview())).Object)
	assert.Equal(t, "shop-canary", canary.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name)
	assert.Subset(t, canary.Annotations, map[string]string{
		"kubernetes.io/ingress.class": "inside", nginxPrefix + "canary-weight": "0", nginxPrefix + "canary-by-cookie": "beta",
		nginxPrefix + "canary-by-header": "X-Canary", nginxPrefix + "canary-by-header-value": "yes",
	})
}

func TestWhatACanaryIngressCannotDoIsRefused(t *testing.T) {
	const canary = "{" + nginxPrefix + `canary: "true", kubernetes.io/ingress.class: a}`
	plain := ingressFor(t, "nginx", "{kubernetes.io/ingress.class: a}", "/ shop", "/cart cart")
	beside := func(annotations, path string) (s traffic.Split) {
		s.CanaryIngresses = []*route{ingressFor(t, "nginx", annotations, path)}
		return s
	}
	for _, c := range []struct {
		found    *route
		features traffic.Split
		cure     string
	}{
		{ingressFor(t, "nginx", canary, "/ shop"), traffic.Split{}, "name the main Ingress"},
		{ingressFor(t, "nginx", "{"+nginxPrefix+`ssl-passthrough: "true"}`, "/ shop"), traffic.Split{}, "does not decrypt"},
		{parse(t, "nginx", "spec: {defaultBackend: {service: {name: shop}}}"), traffic.Split{}, "add a rule with the path /"},
		{plain, traffic.Split{Cookie: traffic.Match{Name: "beta", Value: "on"}}, "value always"},
		{plain, traffic.Split{Header: traffic.Match{Name: "X-Try", Value: "a b"}}, "use only letters"},
		{plain, beside(canary, "/ other"), "Ingress front is already a canary for example.com/"},
		{plain, beside(canary, "/cart other"), ""},
		{plain, beside(strings.Replace(canary, "class: a", "class: b", 1), "/ other"), ""},
	} {
		if err := routerOf(c.found).Check(c.found, splitOf("shop", c.features, rollout.Split{})); c.cure == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.cure)
			assert.NotErrorIs(t, err, traffic.ErrLeadsElsewhere)
		}
	}
}
