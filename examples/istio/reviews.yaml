# A VirtualService splits the traffic. In the first phase, only requests with a cookie reach the canary.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviews
spec:
  replicas: 12
  selector:
    matchLabels: {app: reviews}
  template:
    metadata:
      labels: {app: reviews}
    spec:
      containers:
      - name: reviews
        image: reviews:v1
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
  name: reviews
spec:
  selector: {app: reviews}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: reviews
spec:
  host: reviews
  subsets:
  - name: stable
    labels: {app: reviews}
    trafficPolicy: # applies to the canary and the control too
      loadBalancer: {simple: LEAST_REQUEST}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: reviews
spec:
  hosts: [reviews]
  http:
  - timeout: 3s
    route:
    - destination: {host: reviews, subset: stable}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: reviews
spec:
  deployment: reviews
  percentages: [0, 0.5, 10, 50]
  traffic:
    istio: {virtualService: reviews}
    cookie: {name: beta, value: opted-in}
    drainDelay: 30s # in a large mesh, a change takes longer to reach every proxy
  analysis:
    templates: [http] # from ../shop/http.yaml
