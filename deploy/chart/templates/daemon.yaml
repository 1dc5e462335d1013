{{- $api := .Values.api }}
{{- if and $api.expose (not $api.tokenSecret) (not $api.allowAnonymous) }}
{{- fail "api.expose: anyone could query your metrics; name a Secret with the key token in api.tokenSecret, or set api.allowAnonymous" }}
{{- end }}
{{- if and $api.tokenSecret $api.allowAnonymous }}
{{- fail "api.allowAnonymous would make the token useless: drop it, or api.tokenSecret" }}
{{- end }}
{{- if and .Values.observeOnly .Values.releases.enabled }}
{{- fail "releases.enabled needs the right to write workloads: drop it, or observeOnly" }}
{{- end }}
{{- $env := .Values.env }}
{{- $volumes := .Values.volumes }}
{{- $mounts := .Values.volumeMounts }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- with $api.tokenSecret }}
{{- $env = append $env (dict "name" "HALDANE_API_TOKEN" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "token"))) }}
{{- end }}
{{- with $api.tlsSecret }}
{{- $volumes = append $volumes (dict "name" "api-tls" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "api-tls" "mountPath" "/etc/haldane/api-tls" "readOnly" true) }}
{{- end }}
{{- with .Values.providers }}
{{- $volumes = append $volumes (dict "name" "providers" "configMap" (dict "name" "haldane-providers")) }}
{{- $mounts = append $mounts (dict "name" "providers" "mountPath" "/etc/haldane/providers" "readOnly" true) }}
{{- /* The file is read once, so a change to it must replace the pods. */}}
{{- $_ := set $annotations "checksum/providers" (toYaml . | sha256sum) }}
{{- end }}
{{- if and (not .Values.observeOnly) (or .Values.keepPrunedSecrets .Values.releases.enabled) }}
{{- /* The daemon asks only as it starts whether it may watch Secrets. */}}
{{- $_ := set $annotations "haldane.dev/secrets" "watched" }}
{{- end }}
{{- with .Values.notificationsSecret }}
{{- $volumes = append $volumes (dict "name" "notifications" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "notifications" "mountPath" "/etc/haldane/notifications" "readOnly" true) }}
{{- end }}
{{- range $index, $shard := .Values.shards | default (list "") }}
{{- $own := dict "app.kubernetes.io/name" "haldane" "haldane.dev/shard" (toString $index) }}
{{- with $ }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: haldane{{ if $index }}-{{ $index }}{{ end }}
  {{- include "haldane.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # The webhooks fail closed, so an upgrade never takes a replica away first.
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {{ toJson $own }}}
  template:
    metadata:
      labels: {{ merge (dict) $own .Values.podLabels | toJson }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: haldane
      {{- include "haldane.pod" . | nindent 6 }}
      topologySpreadConstraints:
      {{- with .Values.topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/name: haldane}}}
      {{- end }}
      containers:
      - name: haldane
        {{- include "haldane.container" . | nindent 8 }}
        args:
        - daemon
        - {{ ternary "--observe-only=true" "--webhook-listen=:9443" .Values.observeOnly }}
        - --health-listen=:8081
        - --metrics-listen=:8080
        - --listen={{ ternary "" "127.0.0.1" $api.expose }}:8090
        - --log-level={{ .Values.logLevel }}
        {{- range $flag, $value := dict "prometheus" .Values.prometheus "watch-namespace" .Values.watchNamespace "console-url" .Values.consoleURL "shard" $shard }}
        {{- with $value }}
        - {{ printf "--%s=%s" $flag . | quote }}
        {{- end }}
        {{- end }}
        {{- with .Values.maxRollouts }}
        - --max-rollouts={{ int . }}
        {{- end }}
        {{- if $api.allowAnonymous }}
        - --allow-anonymous
        {{- end }}
        {{- if $api.tlsSecret }}
        - --tls-cert-file=/etc/haldane/api-tls/tls.crt
        - --tls-key-file=/etc/haldane/api-tls/tls.key
        {{- end }}
        {{- if .Values.providers }}
        - --providers=/etc/haldane/providers/providers.yaml
        {{- end }}
        {{- if .Values.notificationsSecret }}
        - --notifications=/etc/haldane/notifications/notifications.yaml
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        {{- range $field, $value := dict "env" $env "envFrom" .Values.envFrom "volumeMounts" $mounts }}
        {{- with $value }}
        {{ $field }}: {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- end }}
        ports:
        {{- if not .Values.observeOnly }}
        - {name: webhook, containerPort: 9443}
        {{- end }}
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8080}
        - {name: api, containerPort: 8090}
        livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 2}
        lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 6 }}
      {{- end }}
---
{{- end }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: haldane
  {{- include "haldane.metadata" . | nindent 2 }}
spec:
  selector: {app.kubernetes.io/name: haldane}
  ports:
  {{- if not .Values.observeOnly }}
  - {name: webhook, port: 443, targetPort: webhook}
  {{- end }}
  - {name: metrics, port: 8080, targetPort: metrics}
  - {name: api, port: 8090, targetPort: api}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: haldane
  {{- include "haldane.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: haldane}}
{{- end }}
{{- with .Values.providers }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: haldane-providers
  {{- include "haldane.metadata" $ | nindent 2 }}
data:
  providers.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}
