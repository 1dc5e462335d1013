# Blue/green. Only the hash keeps the active Service from a worker's pods.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec:
  selector: {matchLabels: {part: web}}
  template: {metadata: {labels: {part: web}}}
  strategy: {canary: null, blueGreen: {activeService: shop, previewService: shop-preview, autoPromotionEnabled: false}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-5d8f}, spec: {template: {metadata: {labels: {part: web}}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {rollouts-pod-template-hash: 5d8f}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop-preview}, spec: {selector: {app: shop, part: web, rollouts-pod-template-hash: 5d8f}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 1
  selector: {matchLabels: {app: shop, part: worker}}
  template: {metadata: {labels: {app: shop, part: worker}}, spec: {containers: [{name: worker, image: "worker:v1"}]}}
