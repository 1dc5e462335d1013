# An AWS Application Load Balancer splits the traffic.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 6
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
      - name: orders
        image: orders:v1
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
        lifecycle:
          preStop:
            sleep: {seconds: 25} # the ALB needs time to stop sending requests to a pod
        resources:
          requests: {cpu: 500m, memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector: {app: orders}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: orders
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/healthcheck-path: /healthz
spec:
  ingressClassName: alb
  rules:
  - host: orders.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: orders, port: {name: http}}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: orders
spec:
  deployment: orders
  percentages: [5, 25, 50]
  traffic:
    alb: {ingress: orders}
    drainDelay: 30s
  analysis:
    templates: [http] # from ../shop/http.yaml
