package backend

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, text string) (into T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &into))
	return into
}

func TestAGroupsServiceIsTheUsersButForItsAddresses(t *testing.T) {
	const same = `internalTrafficPolicy: Local, trafficDistribution: PreferClose, publishNotReadyAddresses: true, sessionAffinity: ClientIP,
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}, ipFamilies: [IPv6, IPv4], ipFamilyPolicy: RequireDualStack`
	for users, groups := range map[string]string{
		"type: ClusterIP, clusterIP: None":                                                                     "type: ClusterIP, clusterIP: None",
		"type: ClusterIP, clusterIP: 10.0.0.1, externalIPs: [10.1.1.1]":                                        "type: ClusterIP",
		"type: NodePort, externalTrafficPolicy: Local":                                                         "type: NodePort, externalTrafficPolicy: Local",
		"type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30001, loadBalancerClass: nlb": "type: ClusterIP",
	} {
		spec := parse[corev1.ServiceSpec](t, "{"+same+", "+users+"}")
		assert.Equal(t, parse[corev1.ServiceSpec](t, "{"+same+", "+groups+"}"), SettingsOf(nil, nil, &spec).Spec(nil, nil), users)
	}
	byNode := SettingsOf(nil, map[string]string{"alb.ingress.kubernetes.io/target-type": "instance"}, &corev1.ServiceSpec{Type: "LoadBalancer"})
	assert.Equal(t, corev1.ServiceTypeNodePort, byNode.Spec(nil, nil).Type)
	assert.Equal(t, corev1.ServiceTypeClusterIP, byNode.Inside().Spec(nil, nil).Type)
	assert.Equal(t, corev1.ServiceTypeClusterIP, byNode.Keeping(Settings{Headless: true}).Spec(nil, nil).Type)
}

func TestOnlyWhatConfiguresABackendIsCopied(t *testing.T) {
	service := parse[metav1.ObjectMeta](t, `
labels:
  istio.io/use-waypoint: shop
  app.kubernetes.io/instance: shop
  app.kubernetes.io/managed-by: Helm
  kustomize.toolkit.fluxcd.io/name: apps
  mirror.linkerd.io/exported: "true"
  release: prometheus
annotations:
  cloud.google.com/neg: '{"ingress": true, "exposed_ports": {"80": {"name": "shop-neg"}}}'
  konghq.com/protocol: https
  cloud.google.com/neg-status: "{}"
  controller.autoneg.dev/neg: "{}"
  argocd.argoproj.io/tracking-id: shop:/Service:prod/shop
  external-dns.alpha.kubernetes.io/hostname: shop.example.com
  meta.helm.sh/release-name: shop
  prometheus.io/scrape: "true"
  service.beta.kubernetes.io/aws-load-balancer-type: external
  service.cilium.io/global: "true"
  tailscale.com/expose: "true"`)
	settings := SettingsOf(service.Labels, service.Annotations, &corev1.ServiceSpec{})
	assert.Equal(t, map[string]string{"istio.io/use-waypoint": "shop"}, settings.Labels)
	assert.Equal(t, map[string]string{
		"cloud.google.com/neg": `{"ingress":true,"exposed_ports":{"80":{}}}`, "konghq.com/protocol": "https",
	}, settings.Annotations)

	given, found := Given(map[string]string{Annotation: settings.String()})
	assert.True(t, found)
	assert.Equal(t, settings, given)
}

// Each key is from its router's own source.
func TestEachRoutersSettingsOfABackendAreCopied(t *testing.T) {
	for _, key := range []string{
		"config.linkerd.io/opaque-ports", "balancer.linkerd.io/failure-accrual", "balancer.alpha.linkerd.io/penalize-failures",
		"retry.linkerd.io/http", "timeout.linkerd.io/request",
		"projectcontour.io/upstream-protocol.h2c", "konghq.com/plugins", "ingress.kubernetes.io/service-upstream",
		"haproxy.org/server-ssl", "haproxy.com/server-ssl", "gloo.solo.io/h2_service", "gloo.solo.io/upstream_config",
		"8080.service.kuma.io/protocol", "kuma.io/ignore", "service.cilium.io/lb-l7", "service.cilium.io/lb-algorithm",
		"cloud.google.com/backend-config", "cloud.google.com/app-protocols", "networking.gke.io/transparent-health-checker",
		"networking.istio.io/traffic-distribution", "istio.io/use-waypoint-canary-weight",
	} {
		assert.Contains(t, SettingsOf(nil, map[string]string{key: "x"}, &corev1.ServiceSpec{}).Annotations, key)
	}
	waypoint := map[string]string{"istio.io/use-waypoint": "a", "istio.io/use-waypoint-namespace": "b", "istio.io/ingress-use-waypoint": "true"}
	assert.Equal(t, waypoint, SettingsOf(waypoint, nil, &corev1.ServiceSpec{}).Labels)
}

func TestTheCloudsPoliciesAreKnownWithoutALabel(t *testing.T) {
	for _, crd := range []string{
		"healthcheckpolicy.alb.networking.azure.io", "backendtlspolicies.alb.networking.azure.io", "targetgrouppolicies.application-networking.k8s.aws",
	} {
		assert.Equal(t, Checked, HandlingOf(crd, nil), crd)
	}
}

func kind(crd string) Kind {
	labelled := map[string]string{policyLabel: "Direct"}
	return Kind{Name: "Policy", Resource: schema.ParseGroupResource(crd).WithVersion("v1"), Handling: HandlingOf(crd, labelled)}
}

const (
	tls  = "backendtlspolicies.gateway.networking.k8s.io"
	gke  = "healthcheckpolicies.networking.gke.io"
	rule = "destinationrules.networking.istio.io"
)

func shop() Services {
	return Services{Namespace: "prod", Users: "shop", Groups: []string{"shop-main"}}
}

func policy(t *testing.T, k Kind, namespace, name, spec string) *Policy {
	return new(k.Read(&metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.Unix(1e9, 0)}, parse[object](t, spec)))
}

func TestACopyNamesTheGroupsServiceAlone(t *testing.T) {
	for _, test := range []struct{ crd, spec, copied string }{
		{tls,
			`{targetRefs: [{kind: Service, name: shop, sectionName: a}, {kind: Service, name: cart}, {kind: Service, name: shop, sectionName: b}], x: 1}`,
			`{targetRefs: [{kind: Service, name: shop-main, sectionName: a}, {kind: Service, name: shop-main, sectionName: b}], x: 1}`},
		{gke, `{targetRef: {group: "", kind: Service, name: shop, namespace: prod}}`, `{targetRef: {group: "", kind: Service, name: shop-main, namespace: prod}}`},
		{gke, `{targetRef: {group: net.gke.io, kind: ServiceImport, name: shop}}`, ""},
		{tls, `{targetRefs: [{group: serving.knative.dev, kind: Service, name: shop}]}`, ""},
		{rule, `{host: shop, trafficPolicy: {tls: {mode: SIMPLE}}, subsets: [{name: v1, labels: {version: v1}, trafficPolicy: {tls: {sni: a}}}]}`,
			`{host: shop-main, trafficPolicy: {tls: {mode: SIMPLE}}, subsets: [{name: v1, trafficPolicy: {tls: {sni: a}}}]}`},
		{rule, `{host: shop.prod.svc.example.internal}`, `{host: shop-main.prod.svc.example.internal}`},
		{rule, `{host: shop.test.svc.cluster.local}`, ""},
		{rule, `{host: shop.prod}`, ""},
		{rule, `{host: "*.prod.svc.cluster.local"}`, ""},
	} {
		k := kind(test.crd)
		copies, cannot := k.Cover(shop(), []*Policy{policy(t, k, "prod", "p", test.spec)})
		assert.Zero(t, cannot)
		if test.copied == "" {
			assert.Empty(t, copies, test.spec)
			continue
		}
		require.Len(t, copies, 1, test.spec)
		assert.Equal(t, parse[object](t, test.copied), k.Retarget(parse[object](t, test.spec), "prod", "shop", "shop-main"))
		assert.True(t, copies[0].MadeAs(policy(t, k, "prod", copies[0].Name, test.copied)), test.spec)
		assert.False(t, copies[0].MadeAs(policy(t, k, "prod", copies[0].Name, "{edited: true, "+test.copied[1:])), test.spec)
	}
}

func TestWhatItsOwnerHasCoveredIsLeftAlone(t *testing.T) {
	const users, groups = `{kind: Service, name: shop}`, `{kind: Service, name: shop-main}`
	const unknown, refusal = "quotas.example.com", "create a similar policy for each: shop-main"
	for _, test := range []struct {
		crd, namespace string
		specs          []string
		copies         int
		cannot         string
	}{
		{tls, "prod", []string{"targetRefs: [" + users + ", " + groups + "]"}, 0, ""},
		{rule, "prod", []string{"host: shop", "host: shop-main.prod.svc.cluster.local"}, 0, ""},
		{rule, "prod", []string{"{host: shop, subsets: [{name: v1}]}", "host: shop-main"}, 1, ""},
		{rule, "prod", []string{"{host: shop, subsets: [{name: v1}]}", "{host: shop-main, subsets: [{name: v1}]}"}, 0, ""},
		{tls, "prod", []string{"targetRefs: [" + users + "]", "targetRefs: [{kind: Service, name: shop-main, sectionName: admin}]"}, 1, ""},
		{unknown, "prod", []string{"targetRef: " + users}, 0, refusal},
		{unknown, "prod", []string{"targetRef: " + users, "targetRef: " + groups}, 0, ""},
		{unknown, "prod", []string{"targetRefs: [" + users + ", " + groups + "]", "targetRef: " + users}, 0, refusal},
		{"targetgroupconfigurations.gateway.k8s.aws", "prod", []string{"targetReference: {name: shop}"}, 0, refusal},
		{rule, "edge", []string{"host: shop"}, 0, ""},
		{rule, "edge", []string{"host: shop.prod.svc.cluster.local"}, 0, "Policy edge/p0 applies"},
	} {
		var policies []*Policy
		for i, spec := range test.specs {
			policies = append(policies, policy(t, kind(test.crd), test.namespace, fmt.Sprint("p", i), spec))
		}
		copies, cannot := kind(test.crd).Cover(shop(), policies)
		assert.Len(t, copies, test.copies, test.specs)
		assert.Equal(t, test.cannot == "", cannot.IsZero(), test.specs)
		assert.Contains(t, cannot.Message, test.cannot)
	}
}

func TestCopiesConflictAsTheirOriginalsDo(t *testing.T) {
	older, newer := policy(t, kind(rule), "prod", "z", "host: shop"), policy(t, kind(rule), "prod", "a", "host: shop")
	newer.CreationTimestamp.Time = newer.CreationTimestamp.Add(time.Hour)
	copies, _ := kind(rule).Cover(shop(), []*Policy{newer, older})
	require.Len(t, copies, 2)
	assert.Same(t, older, copies[0].Of)
	assert.Less(t, copies[0].Name, copies[1].Name)
}

func TestAKindIsReadInAVersionThatIsServed(t *testing.T) {
	for versions, want := range map[string]string{
		"{name: v1, served: true}, {name: v1beta1, served: true, storage: true}":   "v1beta1",
		"{name: v1alpha3, served: false, storage: true}, {name: v1, served: true}": "v1",
		"{name: v1, served: false, storage: true}":                                 "",
	} {
		k := KindOf(&unstructured.Unstructured{Object: parse[object](t, "{metadata: {name: "+tls+"}, spec: {versions: ["+versions+"]}}")})
		assert.Equal(t, want, k.Resource.Version)
		assert.Equal(t, want != "", k.Handling.Applies(false))
	}
}
