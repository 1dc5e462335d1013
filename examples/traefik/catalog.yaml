# A TraefikService splits the traffic. The canary is first judged on copies of requests.
# In later phases, a cookie keeps each client with one version.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  replicas: 8
  selector:
    matchLabels: {app: catalog}
  template:
    metadata:
      labels: {app: catalog}
    spec:
      containers:
      - name: catalog
        image: catalog:v1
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
  name: catalog
spec:
  selector: {app: catalog}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  name: catalog
spec:
  weighted:
    services:
    - {name: catalog, port: 80}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: catalog
spec:
  routes:
  - kind: Rule
    match: Host(`catalog.example.com`)
    services:
    - {name: catalog, kind: TraefikService}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: catalog
spec:
  deployment: catalog
  percentages: [0, 5, 25]
  traffic:
    traefik: {traefikService: catalog}
    mirror: 10% # only for an app that can safely get a request twice
    stickyCookie: group
  analysis:
    templates: [http] # from ../shop/http.yaml
