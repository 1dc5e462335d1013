# AWS's load balancer.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec: {strategy: {canary: {trafficRouting: {alb: {ingress: shop, servicePort: 80, rootService: root}}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    rollouts.argoproj.io/managed-alb-annotations: '{"shop":["alb.ingress.kubernetes.io/actions.root"]}'
    alb.ingress.kubernetes.io/actions.root: >-
      {"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"shop-canary","ServicePort":"80","Weight":0},
      {"ServiceName":"shop","ServicePort":"80","Weight":100}]}}
spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: root, port: {name: use-annotation}}}}]}}]}
