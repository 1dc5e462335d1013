image:
  # The repository that you pushed the image to. Required.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # A digest, such as sha256:…. If set, it is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The URL at which the daemon reaches Prometheus, such as http://prometheus.monitoring:9090.
prometheus: ""
# The content of a providers file, for other metrics stores and for credentials. See docs/providers.md.
providers: {}
# The Secrets that those providers use, each as {namespace, name}. The daemon gets permission to read them.
providerSecrets: []

# Judge releases, but do not hold them. There is then no webhook, and the daemon cannot write workloads.
# It can read only the Secrets in providerSecrets. See docs/observe.md.
observeOnly: false

# Manage only this namespace. The daemon then has permissions only there and in its own namespace.
# The default is all namespaces.
watchNamespace: ""

# Keep a copy of a Secret that is deleted while the approved version still needs it.
# The daemon can then list, create and delete Secrets.
keepPrunedSecrets: true

# The groups that may read the daemon's Lease. The command line needs it to tell a user that the daemon is down.
leaseReaders: [system:authenticated]

releases:
  # Enable `haldane release`. The daemon can then read and write Secrets, and the other kinds that a Release can contain.
  enabled: false
  # RBAC rules that let a Release contain more kinds.
  extraRules: []

# The API groups whose Gateway API policies the daemon can read. If the cluster has a kind of policy that the daemon
# cannot read, a rollout with a router does not start, because such a policy may apply to the app's Service.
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
  # The name of a Secret with the key `token`. Callers of the API must send that token.
  tokenSecret: ""
  # The name of a Secret of the type kubernetes.io/tls. If set, the API and the console use TLS.
  tlsSecret: ""
  # Expose the API and the console with no token. Anyone who can reach them then sees every app.
  allowAnonymous: false
# The URL at which people open the console. Notifications link to it.
consoleURL: ""
# The name of a Secret whose key `notifications.yaml` lists the channels to notify. See docs/monitoring.md.
notificationsSecret: ""

serviceMonitor:
  # Create a ServiceMonitor for the daemon's metrics. This needs the Prometheus Operator.
  enabled: false
  labels: {}
  interval: 30s

# With two or more replicas, the chart also creates a PodDisruptionBudget.
replicas: 2
# How many canaries can run at once in each shard. 0 means no limit.
maxRollouts: 0
# Label selectors that divide the Canaries between daemons, such as [team=a, team!=a]. Each shard has its own replicas.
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

# Install and upgrade the CRDs. Uninstalling does not delete the CRDs or your Canaries.
crds: true
# Before uninstalling, roll back running canaries, and list the Deployments that stay paused.
withdrawOnUninstall: true
# Include the Namespace object, for `helm template`. With `helm install`, use --create-namespace instead.
renderNamespace: false
