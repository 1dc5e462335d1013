# An app whose Canary splits the HTTPRoute checkout. Without a router, remove ignoreDifferences and the sync option.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: checkout
  namespace: argocd
  annotations: {argocd.argoproj.io/compare-options: "ServerSideDiff=true,IncludeMutationWebhook=true"}
spec:
  project: default
  source: {repoURL: "https://git.example.com/shop/deploy.git", targetRevision: main, path: checkout}
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  ignoreDifferences:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: checkout, jsonPointers: [/spec/rules]}
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [RespectIgnoreDifferences=true]
