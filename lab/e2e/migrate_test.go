package e2e

import (
	"encoding/json"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The plural is not Argo's, so that `kubectl get rollouts` still means Haldane's in the other scenarios.
const argoCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: argos.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: argos, singular: argo}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

const argoRollout = `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec:
  replicas: 2
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  strategy: {canary: {stableService: shop, steps: [{setWeight: 50}, {pause: {}}]}}
status: {phase: Healthy, observedGeneration: "1", workloadObservedGeneration: "2", stableRS: 5d8f, currentPodHash: 5d8f}
`

const argoReplicaSet = `
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: shop-5d8f
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: shop, uid: %s, controller: true}]
spec:
  replicas: 2
  selector: {matchLabels: {app: shop, rollouts-pod-template-hash: 5d8f}}
  template: {metadata: {labels: {app: shop, rollouts-pod-template-hash: 5d8f}}, spec: %s}
`

// No controller of Argo's runs: the test writes what it leaves. Haldane's webhooks and the garbage collector are real.
func moveFromArgoDropsNothing(a *app) {
	a.apply(argoCRD)
	a.shop.PreStop = 0
	a.deploy()
	a.until("the API server takes Argo's Rollouts", func() bool { return a.tryApply(argoRollout) == nil })
	pod, err := json.Marshal(a.deployment().Spec.Template.Spec)
	require.NoError(a, err)
	a.apply(fmt.Sprintf(argoReplicaSet, a.kubectl("get", "argo/shop", "--output=jsonpath={.metadata.uid}"), pod))
	a.runs("4 main v1")
	a.kubectl("patch", "service/shop", `--patch={"spec": {"selector": {"rollouts-pod-template-hash": "5d8f"}}}`)
	a.scale(0)
	a.runs("2 main v1")
	a.load(20)

	assert.Contains(a, a.haldane(0, "migrate", "shop"), "This run changed nothing.")
	assert.Contains(a, a.haldane(0, "migrate", "shop", "--apply", "--drain-delay=2s"), "Haldane now manages Deployment shop.")
	a.runs("2 main v1")
	a.noRequestFailed()
	assert.JSONEq(a, `{"app": "shop"}`, a.kubectl("get", "service/shop", "--output=jsonpath={.spec.selector}"))
	assert.NotContains(a, a.kubectl("get", "configmaps,argos", "--output=name"), "shop")

	a.release("v2")
	a.reaches("WaitingForAdvance")
	a.mainNeverRan("v2")
}
