# The canary and the control replace some of the Deployment's pods, so there are never more than 10 + maxSurge pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
      - name: search
        image: search:v1
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        resources:
          requests: {cpu: 2, memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector: {app: search}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: search
spec:
  deployment: search
  overprovision: false
  percentages: [10, 30, 50]
  # With no analysis, each phase waits for `haldane advance search`.
