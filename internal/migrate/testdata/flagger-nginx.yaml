# nginx, with a Service that Flagger took over, and a second one that selects on a label which all versions have.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop}
spec: {provider: nginx, ingressRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop, ownerReferences: null}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {team: web}, ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec: {rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop-canary
  ownerReferences: [OWNER]
  annotations: {nginx.ingress.kubernetes.io/canary: "true", nginx.ingress.kubernetes.io/canary-weight: "0"}
spec: {rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop-canary, port: {number: 80}}}}]}}]}
