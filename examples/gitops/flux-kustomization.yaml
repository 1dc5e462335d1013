# An app whose Canary splits the HTTPRoute checkout. Without a router, remove the field ignore.
# healthCheckExprs needs Flux 2.5, and ignore needs Flux 2.9.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: deploy}
  path: ./checkout
  targetNamespace: shop
  interval: 10m
  prune: true
  wait: true
  # Keep this short. A wait occupies one of Flux's four workers, and delays newer commits, including a revert.
  # The timeout passes during a rollout, and Flux checks again after retryInterval.
  timeout: 1m
  retryInterval: 2m
  ignore:
  - target: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: checkout}
    paths: [/spec/rules]
  healthCheckExprs:
  # This replaces Flux's own check of every Deployment here, so it covers unmanaged ones too.
  - apiVersion: apps/v1
    kind: Deployment
    inProgress: >-
      metadata.?labels[?'haldane.dev/managed'].orValue('') == 'true' &&
      metadata.?annotations[?'haldane.dev/state'].orValue('') == 'Progressing'
    failed: >-
      metadata.?labels[?'haldane.dev/managed'].orValue('') == 'true' &&
      metadata.?annotations[?'haldane.dev/state'].orValue('') in ['RolledBack', 'Stalled', 'Orphaned'] ||
      status.?conditions.orValue([]).exists(c, c.type == 'Progressing' && c.reason == 'ProgressDeadlineExceeded')
    current: >-
      status.?replicas.orValue(0) == spec.replicas &&
      status.?updatedReplicas.orValue(0) == spec.replicas &&
      status.?availableReplicas.orValue(0) == spec.replicas &&
      status.?conditions.orValue([]).exists(c, c.type == 'Available' && c.status == 'True') &&
      status.conditions.all(c, c.type != 'Progressing' || c.reason == 'NewReplicaSetAvailable')
  - apiVersion: haldane.dev/v1alpha1
    kind: Canary
    failed: status.?conditions.orValue([]).exists(c, c.type == 'Stalled' && c.status == 'True')
    current: status.?state.orValue('') in ['Stable', 'Bypassed']
