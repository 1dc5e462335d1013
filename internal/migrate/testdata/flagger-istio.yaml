# Istio by the controller's flag, with an A/B test and KEDA.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop}
spec:
  provider: null
  autoscalerRef: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: shop}
  analysis: {stepWeights: null, iterations: 5, match: [{headers: {x-canary: {exact: insider}}}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: shop, ownerReferences: [OWNER]}
spec:
  hosts: [shop]
  http:
  - match: [{headers: {x-canary: {exact: insider}}}]
    route: [{destination: {host: shop-primary}, weight: 100}, {destination: {host: shop-canary}, weight: 0}]
  - route: [{destination: {host: shop-primary}, weight: 100}]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: shop-primary, ownerReferences: [OWNER]}
spec: {host: shop-primary, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: shop-canary, ownerReferences: [OWNER]}
spec: {host: shop-canary, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: shop, annotations: {autoscaling.keda.sh/paused-replicas: "0"}}
spec: {scaleTargetRef: {name: shop}, minReplicaCount: 1, maxReplicaCount: 5}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: shop-primary, ownerReferences: [OWNER]}
spec: {scaleTargetRef: {name: shop-primary}, minReplicaCount: 1, maxReplicaCount: 5}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: keda-hpa-shop-primary
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: shop-primary, uid: scaledobject-shop-primary-1}]
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-primary}, minReplicas: 1, maxReplicas: 5}
