# Blue/green with no router. The Service billing reaches the old version until `haldane advance billing`,
# and then only the new one. Until then, try the new version through the Service billing-preview.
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
apiVersion: v1
kind: Service
metadata:
  name: billing-preview
spec:
  selector: {app: billing}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: billing
spec:
  deployment: billing
  percentages: [0]
  traffic:
    switch: true
    previewService: billing-preview
