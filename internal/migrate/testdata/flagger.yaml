# An app as Flagger leaves it after a release, with no router. Flagger has made its Services.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop, finalizers: [finalizer.flagger.app]}
spec:
  provider: kubernetes
  revertOnDeletion: true
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service: {port: 80, targetPort: 8080}
  analysis:
    interval: 1m
    stepWeights: [20]
    metrics: [{name: errors, templateRef: {name: errors}, thresholdRange: {max: 1}}]
status: {phase: Succeeded}
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: errors}
spec:
  provider: {type: prometheus}
  query: 100 * sum(rate(http_requests_total{code=~"5.."}[1m])) / sum(rate(http_requests_total[1m]))
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop, team: web}}
    spec:
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: shop}}}]
      containers: [{name: shop, image: "shop:v1", envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: keys}}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-primary
  ownerReferences: [OWNER]
spec:
  replicas: 3
  selector: {matchLabels: {app: shop-primary}}
  template:
    metadata: {labels: {app: shop-primary, team: web}, annotations: {flagger-id: 6c1f}}
    spec:
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: shop-primary}}}]
      containers: [{name: shop, image: "shop:v1", envFrom: [{configMapRef: {name: settings-primary}}, {secretRef: {name: keys-primary}}]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {COLOUR: blue}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings-primary, ownerReferences: [OWNER]}, data: {COLOUR: blue}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {KEY: aHVudGVyMg==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys-primary, ownerReferences: [OWNER]}, data: {KEY: aHVudGVyMg==}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
  ownerReferences: [OWNER]
  annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled, helm.toolkit.fluxcd.io/driftDetection: disabled}
spec: {selector: {app: shop-primary}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop-primary, ownerReferences: [OWNER]}
spec: {selector: {app: shop-primary}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop-canary, ownerReferences: [OWNER]}
spec: {selector: {app: shop}, ports: [{name: http, port: 80, targetPort: 8080}]}
