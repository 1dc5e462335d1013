package migrate

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
)

const (
	ourCanary = "{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: shop}, "
	byFlux    = "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: shop, " +
		"labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: prod}}}\n---\n" +
		"{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps}, "
	byArgoCD    = "{apiVersion: v1, kind: Service, metadata: {name: shop, annotations: {argocd.argoproj.io/tracking-id: 'team_shop:/Service:prod/shop'}}}"
	application = "\n---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, "
)

func TestRefusals(t *testing.T) {
	for name, test := range map[string]struct{ app, change, words string }{
		"failed canary":  {"flagger", deploymentWith + badRelease, "in spec.template.spec.containers[0].envFrom, spec.template.spec.containers[0].image"},
		"failed label":   {"flagger", deploymentWith + "spec: {template: {metadata: {labels: {v: '2'}}}}}", "spec.template.metadata.labels.v"},
		"failed config":  {"flagger", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {COLOUR: red}}", "ConfigMap settings differs from settings-primary"},
		"failed Secret":  {"flagger", "{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {KEY: eA==}}", "Secret keys differs from keys-primary"},
		"running canary": {"flagger", flaggerWith + "status: {phase: Progressing}}", "its Canary is Progressing"},
		"paused target":  {"flagger", deploymentWith + "spec: {paused: true}}", "`kubectl -n prod rollout resume deployment/shop`"},
		"DaemonSet":      {"flagger", flaggerWith + "spec: {targetRef: {kind: DaemonSet}}}", "targets a DaemonSet"},
		"other provider": {"flagger", flaggerWith + "spec: {provider: contour}}", "the provider contour"},
		"no provider":    {"flagger", flaggerWith + "spec: {provider: null}}", "--mesh-provider"},
		"no route":       {"flagger", flaggerWith + "spec: {provider: traefik}}", "TraefikService shop, does not exist"},
		"no history":     {"flagger", deploymentWith + "spec: {revisionHistoryLimit: 0}}", "revisionHistoryLimit is 0"},
		"no template":    {"flagger", flaggerWith + "spec: {analysis: {metrics: [{name: a, templateRef: {name: a, namespace: b}}]}}}", "MetricTemplate b/a"},
		"our Canary":     {"flagger", "{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: old}, spec: {deployment: shop, percentages: [5]}}", "already has a Canary old"},
		"observe-only":   {"flagger", ourCanary + "unchecked: true, spec: {deployment: shop}}", "installed only to observe"},
		"name taken":     {"flagger", "{apiVersion: v1, kind: Service, metadata: {name: shop-main}}", "Service shop-main has a name"},
		"load balancer":  {"flagger", "{apiVersion: v1, kind: Service, metadata: {name: shop-canary}, spec: {type: LoadBalancer}}", "which is a load balancer"},
		"preview route": {
			"flagger", "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: preview}, spec: {defaultBackend: {service: {name: shop-canary, port: {number: 80}}}}}",
			"Ingress preview leads to Service shop-canary",
		},
		"backend policy": {
			flaggerGateway, "{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: tls}, spec: {targetRefs: [{kind: Service, name: shop-primary}]}}",
			"BackendTLSPolicy tls applies to Service shop-primary",
		},
		"network policy": {
			"flagger", "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: in}, spec: {podSelector: {matchLabels: {app: shop-primary}}}}",
			"NetworkPolicy in selects the old pods",
		},
		"Flux":          {"flagger", byFlux + "spec: {}}", "`flux suspend kustomization apps -n prod`"},
		"Argo CD":       {argoGateway, byArgoCD + application + "spec: {syncPolicy: {automated: {}}}}", "`argocd app set shop --sync-policy none`"},
		"Argo CD's hub": {argoGateway, byArgoCD, "--gitops-suspended"},

		"aborted":          {"argo", rolloutWith + "status: {abort: true, currentPodHash: 77c9}}", "was aborted"},
		"paused at a step": {"argo", rolloutWith + "status: {phase: Paused, currentPodHash: 77c9}}", "in the middle of a release, in the phase Paused"},
		"paused":           {"argo", rolloutWith + "spec: {paused: true}}", "is paused"},
		"degraded":         {"argo", rolloutWith + "status: {phase: Degraded}}", "is Degraded"},
		"unseen template":  {argoNginx, deploymentWith + badRelease, "has not yet seen"},
		"old pods": {
			"argo", "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-0, ownerReferences: [OWNER]}, spec: {replicas: 1}}", "pods of another version",
		},
		"Deployment in the way": {"argo", deploymentWith + "spec: {replicas: 0}}", "Deployment shop already exists"},
		"lacking template": {
			"argo", "{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: errors}, spec: {metrics: [{name: a, provider: {job: {spec: {template: {spec: " +
				"{containers: [{name: a, image: haldane, command: [haldane], args: [verify, --template=ours]}]}}}}}}]}}",
			"A template of the Canary would be missing",
		},
		"ping-pong":    {"argo", rolloutWith + "spec: {strategy: {canary: {pingPong: {pingService: a, pongService: b}}}}}", "uses pingPong"},
		"other router": {"argo", rolloutWith + "spec: {strategy: {canary: {trafficRouting: {smi: {}}}}}}", "the router smi"},
		"foreign route": {
			"argo", rolloutWith + "spec: {strategy: {canary: {trafficRouting: {istio: {virtualService: {name: shop.edge}}}}}}}", "a route in namespace edge",
		},
		"shared labels": {argoGateway, "{apiVersion: v1, kind: Pod, metadata: {name: debug, labels: {app: shop}}}", "would also select pods of other apps"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, test.app)
			c.apply(test.change)
			c.argoSees()
			c.refuses(test.words)
		})
	}
}

func (c *cluster) refuses(words string) {
	_, refusals, err := c.move()
	require.NoError(c, err)
	assert.Contains(c, encode(refusals), words)
	assert.False(c, slices.ContainsFunc(c.Exchanges(), fakeapi.Exchange.Writes), "a refused move wrote")
}

func TestSuspendedGitOpsIsNoObstacle(t *testing.T) {
	for app, change := range map[string]string{
		"flagger":   byFlux + "spec: {suspend: true}}",
		"argo":      byArgoCD + application + "spec: {}}",
		argoGateway: byArgoCD + application + "spec: {syncPolicy: {automated: {enabled: false}}}}",
	} {
		c := newCluster(t, app)
		c.apply(change)
		c.finish()
	}
	c := newCluster(t, argoGateway)
	c.apply(byArgoCD)
	c.options.GitOpsSuspended = true
	c.finish()
}

func TestObservingCanaryIsReplaced(t *testing.T) {
	c := newCluster(t, "flagger")
	c.apply(ourCanary + "spec: {deployment: shop, mode: observe, controlUpTo: 0}}")
	c.finish()
	assert.Equal(t, "enforce", text(c.Get("Canary", "shop"), "spec.mode"))
	assert.NotContains(t, c.Get("Canary", "shop").Object["spec"], "controlUpTo")
}

func TestAdoptionOfAFailedCanaryIsNoApproval(t *testing.T) {
	c := newCluster(t, "flagger")
	c.apply(deploymentWith + badRelease + "\n---\n" + ourCanary + "spec: {deployment: shop}}")
	c.runDaemons()
	c.Exchanges()
	c.refuses("a version that Flagger has not approved")
}

func TestWebhookThatTheDaemonMayNotCall(t *testing.T) {
	c := newCluster(t, "flagger")
	c.apply(flaggerWith + "spec: {analysis: {webhooks: [{name: smoke, type: pre-rollout, url: 'http://tester.prod/'}]}}}")
	c.options.JobURLs = &jobcall.Caller{}
	c.refuses("--allow-job-url")
}

func TestMissingRightIsFoundBeforeTheFirstWrite(t *testing.T) {
	c := newCluster(t, "flagger")
	c.Rules = []rbacv1.PolicyRule{
		{Verbs: []string{"get", "list", "create", "patch"}, APIGroups: []string{"*"}, Resources: []string{"*"}},
		{Verbs: []string{"delete"}, APIGroups: []string{"*"}, Resources: []string{"canaries", "deployments", "services", "configmaps"}},
	}
	c.refuses("would refuse to delete Secret keys-primary")
}

func TestUnknownNameListsTheApps(t *testing.T) {
	c := newCluster(t, "flagger")
	c.options.Name = "shpo"
	_, _, err := c.move()
	require.ErrorContains(t, err, "named shpo; it has shop")
}

func TestDamagedRecord(t *testing.T) {
	c := newCluster(t, "flagger")
	c.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: shop-haldane-migration}, data: {move.json: '{'}}")
	_, _, err := c.move()
	require.ErrorContains(t, err, "ConfigMap shop-haldane-migration is not the record of a move")
}
