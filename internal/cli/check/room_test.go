package check

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func parse[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func TestQuotasAreHeldAgainstARunningPod(t *testing.T) {
	// At its largest this has a canary of four pods, and one more of main's.
	s := subject{canary: parse[*v1alpha1.Canary](t, `{metadata: {name: shop}, spec: {deployment: shop, percentages: [50]}}`)}
	s.settings, _ = policy.ReadCanary(s.canary)
	s.Deployment = parse[*appsv1.Deployment](t, `{spec: {replicas: 4, template: {spec: {containers: [{name: app, envFrom: [{configMapRef: {name: settings}}]}]}}}}`)
	s.Pods = parse[[]corev1.Pod](t, `[{status: {qosClass: Burstable}, spec: {priorityClassName: high, containers: [
		{name: app, resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}, {name: sidecar, resources: {requests: {cpu: 100m}}}]}}]`)
	const class = `hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, `
	for spec, want := range map[string]string{
		`hard: {requests.cpu: 2}`:                      "has room for 5 extra pods",
		`hard: {requests.cpu: 1900m}`:                  "requests.cpu needs 1 more, and 900m is free",
		`hard: {limits.memory: 4Gi}`:                   "limits.memory needs 5Gi more, and 4Gi is free",
		`hard: {configmaps: 0}`:                        "no room for copies",
		`hard: {secrets: 0}`:                           "has room",
		`hard: {pods: 1}, scopes: [NotBestEffort]`:     "pods needs 5 more",
		`hard: {pods: 1}, scopes: [BestEffort]`:        "",
		`hard: {pods: 1}, scopes: [Terminating]`:       "",
		class + `operator: In, values: [high]}]}`:      "pods needs 5 more",
		class + `operator: NotIn, values: [high]}]}`:   "",
		class + `operator: NotIn, values: [lowest]}]}`: "pods needs 5 more",
	} {
		found := s.quotas(parse[[]corev1.ResourceQuota](t, `[{status: {used: {requests.cpu: 1}}, spec: {`+spec+`}}]`))
		if want == "" {
			assert.Empty(t, found, spec)
		} else if assert.Len(t, found, 1, spec) {
			assert.Contains(t, found[0].Message, want)
		}
	}
}

func TestAnAppWithNoRoomForACanaryIsToldWhatToSet(t *testing.T) {
	const (
		port  = `containers: [{ports: [{containerPort: 80, hostPort: 8080}]}]`
		apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: shop}}, topologyKey: `
		claim = `volumes: [{persistentVolumeClaim: {claimName: data}}]`
		zoned = `labels: {topology.kubernetes.io/zone: `
		two   = `nodes: [{metadata: {name: n0, ` + zoned + `a}}}, {metadata: {name: n1, ` + zoned + `b}}}`
		spare = two + `, {metadata: {name: n2, ` + zoned + `a}}`
		modes = spare + `}], claims: [{metadata: {name: data}, spec: {accessModes: `
		full  = `quotas: [{metadata: {name: q}, status: {used: {pods: 2, services: 1, count/deployments.apps: 1}}, spec: {hard: `
	)
	for name, c := range map[string]struct {
		pods, unavailable int
		pod, room, canary string
		want              string
	}{
		"a spare node":          {2, 0, port, spare + `}]`, ``, ``},
		"no spare node":         {2, 0, port, two + `]`, ``, `error host port 8080 .* none is free.*overprovision: false.*maxUnavailable: 1`},
		"a tainted one":         {2, 0, port, spare + `, spec: {taints: [{key: gpu, effect: NoSchedule}]}}]`, ``, `error host port`},
		"a cordoned one":        {2, 0, port, spare + `, spec: {unschedulable: true}}]`, ``, `error host port`},
		"the host's network":    {2, 0, `hostNetwork: true, containers: [{ports: [{containerPort: 53}]}]`, two + `]`, ``, `error host port 53`},
		"a cluster autoscaler":  {2, 0, port, two + `], autoscaled: true`, ``, `warning .*must wait for the cluster autoscaler`},
		"pods to borrow":        {2, 1, port, two + `]`, ``, `warning .*replaces some of the Deployment.s pods.*overprovision: false and controlUpTo: 0$`},
		"the cure applied":      {2, 1, port, two + `]`, `overprovision: false`, `^ok `},
		"half the cure applied": {2, 0, port, two + `]`, `overprovision: false`, `error .*maxUnavailable: 1`},
		"a router":              {2, 1, port, two + `]`, `traffic: {traefik: {traefikService: shop}}`, `error .*remove traffic`},
		"no spare zone":         {2, 0, apart + `topology.kubernetes.io/zone}]}}`, spare + `}]`, ``, `error required anti-affinity allows one pod for each zone`},
		"apart by version":      {2, 0, apart + `kubernetes.io/hostname, matchLabelKeys: [pod-template-hash]}]}}`, two + `]`, ``, ``},
		"a volume for one pod":  {1, 0, claim, modes + `[ReadWriteOncePod]}}]`, ``, `error claim data is ReadWriteOncePod.*name: stable.*maxUnavailable: 1`},
		"a volume for one node": {1, 1, claim, modes + `[ReadWriteOnce]}}]`, ``, `error claim data is ReadWriteOnce,.*percent: 100}]$`},
		"one that is shared":    {2, 0, claim, modes + `[ReadWriteOnce]}}]`, ``, ``},
		"a volume for many":     {1, 0, claim, modes + `[ReadWriteMany]}}]`, ``, ``},
		"a full quota":          {2, 0, ``, full + `{pods: 2}}}]`, ``, `error ResourceQuota q has no room for one more pod.*raise the quota`},
		"no more Deployments":   {2, 1, ``, full + `{count/deployments.apps: 1}}}]`, ``, `error .*count/deployments.apps.*name: stable`},
		"no more Services":      {2, 1, ``, full + `{services: 2}}}]`, `traffic: {traefik: {traefikService: shop}}`, `error .*Services.*remove spec.traffic`},
	} {
		s := subject{canary: parse[*v1alpha1.Canary](t, `{metadata: {name: shop}, spec: {deployment: shop, percentages: [50], `+c.canary+`}}`)}
		var faults field.ErrorList
		s.settings, faults = policy.ReadCanary(s.canary)
		require.Empty(t, faults, name)
		s.Deployment = parse[*appsv1.Deployment](t, fmt.Sprintf(`{spec: {replicas: %d, strategy: {rollingUpdate: {maxUnavailable: %d}}}}`, c.pods, c.unavailable))
		for i := range c.pods {
			s.Pods = append(s.Pods, parse[corev1.Pod](t, fmt.Sprintf(`{metadata: {labels: {app: shop}}, spec: {nodeName: n%d, %s}}`, i, c.pod)))
		}
		found := s.room(parse[survey.Room](t, "{"+c.room+"}"))
		if c.want == "" {
			assert.Empty(t, found, name)
		} else if assert.Len(t, found, 1, name) {
			assert.Regexp(t, c.want, fmt.Sprint(found[0].Level, " ", found[0].Message, " ", found[0].Cure), name)
		}
	}
}

func TestWhatMayNotBeReadGivesAWarningAndNoError(t *testing.T) {
	s := subject{canary: parse[*v1alpha1.Canary](t, `{metadata: {name: shop}, spec: {deployment: shop, percentages: [50]}}`)}
	s.settings, _ = policy.ReadCanary(s.canary)
	s.Deployment = parse[*appsv1.Deployment](t, `{spec: {template: {spec: {
		containers: [{ports: [{hostPort: 80}]}], volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}`)
	forbidden := errors.New("forbidden")
	found := s.room(survey.Room{ClaimsErr: forbidden, NodesErr: forbidden})
	require.Len(t, found, 2)
	for _, f := range found {
		assert.Equal(t, levelWarning, f.Level)
		assert.Contains(t, f.Message, "could not be read")
	}
}
