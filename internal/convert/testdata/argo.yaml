apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
  namespace: prod
  labels: {team: payments, region: eu}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"password": "hunter2"}'}
spec:
  replicas: 8
  revisionHistoryLimit: 0
  rollbackWindow: {revisions: 3}
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
      annotations: {prometheus.io/scrape: "true", example.com/api-token: hunter2}
    spec:
      automountServiceAccountToken: no
      containers:
      - name: app
        image: example.com/checkout:1.10
        args: [--port=8080, --db-password=hunter2, --token, hunter2, --token-file=/run/token, "--key=$(KEY)"]
        env:
        - {name: DEBUG, value: "on"}
        - {name: TOKEN_FILE, value: /run/token}
        - {name: DB_PASSWORD, value: hunter2}
        - {name: DB_URL, value: "postgres://shop:hunter2@db/shop"}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}}
        readinessProbe:
          httpGet: {path: /ready, port: 8080, httpHeaders: [{name: Authorization, value: Basic hunter2}]}
  strategy:
    canary:
      maxSurge: 25%
      stableService: checkout-stable
      canaryService: checkout-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI: {httpRoute: checkout, namespace: prod}
      analysis:
        startingStep: 1
        templates:
        - templateName: quality
        args:
        - {name: service-name, value: checkout-canary}
        - {name: hash, valueFrom: {podTemplateHashValue: Latest}}
        - {name: region, valueFrom: {fieldRef: {fieldPath: "metadata.labels['region']"}}}
        - {name: max-errors, value: "0.02"}
        - {name: api-token, value: hunter2}
      steps:
      - setCanaryScale: {replicas: 1}
      - setWeight: 5
      - pause: {duration: 10m}
      - setWeight: 25
      - analysis:
          templates:
          - {templateName: soak, clusterScope: true}
          - templateName: smoke
      - pause: {}
      - setWeight: 20
      - setWeight: 100
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: quality, namespace: prod}
spec:
  args:
  - name: service-name
  - name: hash
  - name: region
  - {name: max-errors, value: "0.05"}
  - {name: api-token, valueFrom: {secretKeyRef: {name: prometheus, key: token}}}
  dryRun:
  - metricName: mem.*
  metrics:
  - name: errors
    initialDelay: 1m
    interval: 30s
    count: 6
    failureLimit: 2
    successCondition: result[0] < 0.01
    failureCondition: result[0] >= {{args.max-errors}}
    provider:
      prometheus:
        address: https://admin:hunter2@prometheus.example.com
        headers: [{key: Authorization, value: "Bearer {{args.api-token}}"}]
        query: |
          sum(rate(http_requests_total{service="{{args.service-name}}",hash="{{args.hash}}",region="{{args.region}}",code=~"5.."}[2m]))
          /
          sum(rate(http_requests_total{service="{{args.service-name}}",hash="{{args.hash}}",region="{{args.region}}"}[2m]))
  - name: memory
    interval: 1m
    provider: {prometheus: {query: 'avg(process_resident_memory_bytes{app="checkout"})'}}
  - name: ticket
    successCondition: result == "ok"
    provider: {web: {url: "https://example.com/?token=hunter2"}}
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: soak}
spec:
  metrics:
  - name: errors
    interval: 5m
    count: 12
    successCondition: default(result, 0) < 0.01
    provider:
      datadog:
        apiVersion: v2
        queries: {a: "sum:web.errors{env:prod}.as_count()", b: "sum:web.hits{env:prod}.as_count()"}
        formula: default_zero(a) / b
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke, namespace: prod}
spec:
  metrics:
  - name: smoke
    provider: {job: {spec: {template: {spec: {containers: [{name: c, image: smoke, args: [--token=hunter2]}]}}}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: checkout, namespace: prod}
spec: {scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: checkout}, maxReplicas: 20}
---
apiVersion: v1
kind: Secret
metadata: {name: prometheus, namespace: prod}
stringData: {token: hunter2}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: search}
spec:
  replicas: 3
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: search-app, scaleDown: onsuccess}
  strategy:
    blueGreen:
      activeService: search
      previewService: search-preview
      autoPromotionEnabled: false
      prePromotionAnalysis:
        templates: [{templateName: elsewhere}]
        args: [{name: password, value: hunter2}]
