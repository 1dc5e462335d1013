# A stable Service, and a canary Service of the name that Haldane needs.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec: {strategy: {canary: {stableService: shop, canaryService: shop-canary}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: shop}}
spec: {selector: {rollouts-pod-template-hash: 5d8f}}
---
apiVersion: v1
kind: Service
metadata: {name: shop-canary, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: shop}}
spec: {selector: {app: shop, rollouts-pod-template-hash: 5d8f}, ports: [{port: 80}]}
