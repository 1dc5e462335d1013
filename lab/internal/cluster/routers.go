package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	// The import makes Go download the module along with the tests' other dependencies.
	gatewayapi "sigs.k8s.io/gateway-api/pkg/consts"
)

// Gateway is the lab's one Gateway, in the namespace default. It takes routes from every namespace.
const Gateway = "lab"

// NginxClass is the IngressClass that Traefik serves as ingress-nginx would.
const NginxClass = "nginx"

const gatewayManifests = `---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ` + NginxClass + `}, spec: {controller: k8s.io/ingress-nginx}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ` + Gateway + `, namespace: default}
spec:
  gatewayClassName: traefik
  listeners: [{name: web, protocol: HTTP, port: %s, allowedRoutes: {namespaces: {from: All}}}]
`

// traefikCRD has no schema: Traefik only needs to be able to watch the kind.
const traefikCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.traefik.io}
spec:
  group: traefik.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// routerCRDs returns the files that declare every kind that Traefik watches.
func (c *Cluster) routerCRDs(ctx context.Context) ([]string, error) {
	module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	if err != nil {
		return nil, fmt.Errorf("asking go for the folder of Gateway API %s, which works only inside Haldane's source: %w", gatewayapi.BundleVersion, err)
	}
	var files []string
	for _, resource := range []string{"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "referencegrants", "backendtlspolicies"} {
		files = append(files, filepath.Join(strings.TrimSpace(string(module)), "config/crd/standard/gateway.networking.k8s.io_"+resource+".yaml"))
	}
	var own []byte
	for _, kind := range []string{
		"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
		"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService",
	} {
		own = fmt.Appendf(own, traefikCRD, kind, strings.ToLower(kind)+"s")
	}
	return append(files, c.dataPath("traefik-crds.yaml")), os.WriteFile(c.dataPath("traefik-crds.yaml"), own, 0o600)
}

func (c *Cluster) installRouterCRDs(ctx context.Context) error {
	if !c.options.Routers {
		return nil
	}
	files, err := c.routerCRDs(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "create", "--validate=ignore", "--filename="+strings.Join(files, ",")); err != nil {
		return err
	}
	return c.awaitCRDs(ctx)
}

// prepareRouters makes the Gateway for Traefik's entry point, and returns Traefik's flags for the routers' providers.
func (c *Cluster) prepareRouters(ctx context.Context, entryPoint string) ([]string, error) {
	_, port, _ := net.SplitHostPort(entryPoint)
	if _, err := c.Kubectl(ctx, fmt.Sprintf(gatewayManifests, port), "create", "--validate=ignore", "--filename=-"); err != nil {
		return nil, err
	}
	return []string{
		"--serverstransport.insecureskipverify=true", // no certificate names a pod's address
		"--providers.kubernetescrd=true", "--providers.kubernetescrd.throttleduration=" + quickThrottle.String(),
		"--providers.kubernetesgateway=true", "--providers.kubernetesgateway.throttleduration=" + quickThrottle.String(),
		"--providers.kubernetesingressnginx=true", "--providers.kubernetesingressnginx.throttleduration=" + quickThrottle.String(),
	}, c.startRelay()
}
