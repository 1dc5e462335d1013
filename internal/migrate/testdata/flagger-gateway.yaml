# GKE's gateway, and an HPA whose primary copy has other limits.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop}
spec:
  provider: gatewayapi:v1
  autoscalerRef: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: shop, primaryScalerReplicas: {minReplicas: 2, maxReplicas: 9}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, ownerReferences: [OWNER], annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}
spec:
  parentRefs: [{name: public}]
  rules:
  - backendRefs:
    - {group: "", kind: Service, name: shop-primary, port: 80, weight: 100}
    - {group: "", kind: Service, name: shop-canary, port: 80, weight: 0}
status:
  parents:
  - parentRef: {name: public}
    controllerName: networking.gke.io/gateway
    conditions: [{type: Accepted, status: "True", observedGeneration: 1}, {type: Reconciled, status: "True", observedGeneration: 1}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}, minReplicas: 1, maxReplicas: 2}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop-primary, ownerReferences: [OWNER]}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-primary}, minReplicas: 2, maxReplicas: 9}
