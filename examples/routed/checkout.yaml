# A route's weights split the traffic, so a small share needs few pods.
# This example uses Gateway API. See docs/routers.md for other routers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 10
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
      - name: checkout
        image: checkout:v1
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        resources:
          requests: {cpu: 500m, memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
spec:
  selector: {app: checkout}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: checkout
spec:
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - {name: checkout, port: 80}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: checkout
spec:
  deployment: checkout
  percentages: [1, 20, 50]
  traffic:
    gatewayAPI: {httpRoute: checkout}
  analysis:
    templates: [http] # from ../shop/http.yaml
