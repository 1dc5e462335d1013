# ingress-nginx splits the traffic. In the first phase, only requests with a header reach the canary.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 4
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      containers:
      - name: storefront
        image: storefront:v1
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
  name: storefront
spec:
  selector: {app: storefront}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
spec:
  ingressClassName: nginx
  rules:
  - host: storefront.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: storefront, port: {name: http}}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: storefront
spec:
  deployment: storefront
  percentages: [0, 5, 25]
  traffic:
    nginx: {ingress: storefront}
    header: {name: X-Preview, value: "on"}
  analysis:
    templates: [http] # from ../shop/http.yaml
