# Istio's subsets, with a label that Argo gives to stable pods, and a header route that it has left.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec:
  strategy:
    canary:
      stableMetadata: {labels: {role: stable}}
      trafficRouting:
        managedRoutes: [{name: testers}]
        istio: {virtualService: {name: shop}, destinationRule: {name: shop, stableSubsetName: stable, canarySubsetName: canary}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-5d8f}, spec: {template: {metadata: {labels: {role: stable}}}}}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: shop, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: shop}}
spec:
  host: shop.prod.svc.cluster.local
  subsets:
  - {name: stable, labels: {app: shop, role: stable, rollouts-pod-template-hash: 5d8f}}
  - {name: canary, labels: {app: shop, rollouts-pod-template-hash: 5d8f}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: shop}
spec:
  hosts: [shop]
  http:
  - {name: testers, match: [{headers: {x-test: {exact: "1"}}}], route: [{destination: {host: shop, subset: canary}, weight: 100}]}
  - {name: all, route: [{destination: {host: shop, subset: stable}, weight: 100}, {destination: {host: shop, subset: canary}, weight: 0}]}
