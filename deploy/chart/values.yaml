image:
  # Where you pushed the image. Required.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  # Such as sha256:…; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The URL at which the daemon reaches Prometheus, such as http://prometheus.monitoring:9090.
prometheus: ""
# The content of a providers file, for other stores and for credentials.
providers: {}
# The Secrets that those providers name, each as {namespace, name}. The daemon is given the right to get each.
providerSecrets: []

# Only judge releases, and hold none: no webhook, and no right to write a workload or to read a Secret. See docs/observe.md.
observeOnly: false

# Manage only this namespace, with no rights in any other but the daemon's own. By default, all.
watchNamespace: ""

# Keep a copy of a Secret that is pruned while the approved version needs it. The daemon may then list, create and delete Secrets.
keepPrunedSecrets: true

releases:
  # Let `haldane release` work. The daemon may then read and write Secrets, and the kinds that a release can hold.
  enabled: false
  # RBAC rules for more kinds.
  extraRules: []

# The API groups whose Gateway API policies the daemon may read. A routed rollout does not start while the cluster has a kind of
# policy that it cannot read, since one may name the app's Service.
policyGroups:
- alb.networking.azure.io
- agentgateway.dev
- application-networking.k8s.aws
- gateway.envoyproxy.io
- gateway.k8s.aws
- gateway.kgateway.dev
- gateway.networking.k8s.io
- gateway.networking.x-k8s.io
- gateway.nginx.org
- kuadrant.io
- networking.gke.io

api:
  # Serve the HTTP API and the console on the Service's port 8090. Otherwise only `kubectl port-forward` reaches them.
  expose: false
  # A Secret whose key `token` callers of the API must send.
  tokenSecret: ""
  # A Secret of the type kubernetes.io/tls, with which both are served over TLS.
  tlsSecret: ""
  # Expose it with no token.
  allowAnonymous: false
# The console's address as people reach it, for the links in notifications.
consoleURL: ""
# A Secret whose key `notifications.yaml` says whom to notify.
notificationsSecret: ""

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  labels: {}
  interval: 30s

# With two or more, there is a disruption budget too.
replicas: 2
# How many canaries may run at once, in each shard. By default, any number.
maxRollouts: 0
# Label selectors that share the Canaries out, such as [team=a, team!=a]. Each gets its own replicas.
shards: []
logLevel: info
# More flags for `haldane daemon`.
extraArgs: []
env: []
envFrom: []
volumes: []
volumeMounts: []
resources:
  requests: {cpu: 50m, memory: 128Mi}
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# By default the replicas prefer different nodes.
topologySpreadConstraints: []

# Install and upgrade the CRDs. Uninstalling leaves them, and so your Canaries.
crds: true
# Before uninstalling, roll back the canaries that are running, and list what stays held.
withdrawOnUninstall: true
# Add the Namespace itself, for `helm template`. With `helm install`, use --create-namespace.
renderNamespace: false
