# `haldane serve` in a cluster that keeps its own delivery tool. It needs no Kubernetes permissions.
# Set the image and the address of Prometheus. A NetworkPolicy limits access instead of a token: list your tools' namespaces in it.
apiVersion: v1
kind: Namespace
metadata: {name: haldane-system}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: haldane-serve, namespace: haldane-system}
spec:
  serviceName: haldane-serve
  selector: {matchLabels: {app.kubernetes.io/name: haldane-serve}}
  template:
    metadata: {labels: {app.kubernetes.io/name: haldane-serve}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: haldane
        image: haldane
        args:
        - serve
        - --prometheus=http://prometheus.monitoring:9090
        - --listen=:8090
        - --allow-anonymous
        - --data=/data
        ports: [{name: api, containerPort: 8090}]
        readinessProbe: {httpGet: {path: /healthz, port: api}}
        resources: {requests: {cpu: 50m, memory: 64Mi}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: haldane-serve, namespace: haldane-system}
spec:
  selector: {app.kubernetes.io/name: haldane-serve}
  ports: [{name: api, port: 8090, targetPort: api}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: haldane-serve, namespace: haldane-system}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: haldane-serve}}
  ingress:
  - ports: [{port: api}]
    from:
    - namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [argo-rollouts, flagger-system, spinnaker]}
