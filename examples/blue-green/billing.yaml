# Blue/green. Only requests with the header `X-Preview: next` see the new version.
# After `haldane advance billing`, the new version grows to full size, and takes all the traffic at once.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 4
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      containers:
      - name: billing
        image: billing:v1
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
  name: billing
spec:
  selector: {app: billing}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: billing
spec:
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - {name: billing, port: 80}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: billing
spec:
  deployment: billing
  percentages: [0]
  controlUpTo: 0 # a person decides, so no control is needed
  traffic:
    gatewayAPI: {httpRoute: billing}
    header: {name: X-Preview, value: next}
    switch: true
