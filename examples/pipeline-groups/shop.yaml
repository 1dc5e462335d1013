# A pipeline creates the canary and the control, judges them and updates main. Haldane scales them and sets the weights.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 10
  selector:
    matchLabels: {app: shop, track: main}
  template:
    metadata:
      # The canary and the control keep the label app, for network policies and scrape rules. Their label track differs.
      labels: {app: shop, track: main}
    spec:
      containers:
      - name: shop
        image: shop:v1
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
        lifecycle:
          preStop:
            sleep: {seconds: 15}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop, track: main}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - {name: shop, port: 80}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: shop
spec:
  deployment: shop
  pipeline: {}
  traffic:
    gatewayAPI: {httpRoute: shop}
