# An app as Argo Rollouts leaves it after a release, with no router.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop, annotations: {rollout.argoproj.io/revision: "2"}}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: "shop:v1", env: [{name: PASSWORD, value: hunter2}]}]}
  strategy:
    canary:
      steps: [{setWeight: 20}, {analysis: {templates: [{templateName: errors}]}}]
status: {phase: Healthy, observedGeneration: "1", stableRS: 5d8f, currentPodHash: 5d8f}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors}
spec:
  metrics:
  - name: errors
    successCondition: result[0] < 0.01
    provider: {prometheus: {query: 'sum(rate(http_requests_total{code=~"5.."}[1m])) / sum(rate(http_requests_total[1m]))'}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: shop-5d8f, ownerReferences: [OWNER]}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: shop, rollouts-pod-template-hash: 5d8f}}
    spec: {containers: [{name: shop, image: "shop:v1"}]}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}
