{{/* Names are fixed: a cluster has one Haldane, whose daemon finds its webhooks and its lease by name. */}}

{{- define "haldane.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {app.kubernetes.io/name: haldane}
{{- end }}

{{- define "haldane.image" -}}
{{- $repository := required "image.repository: name the image: run `make image REGISTRY=…`, and add --values dist/haldane-image.yaml" .Values.image.repository }}
{{- if .Values.image.digest }}{{ $repository }}@{{ .Values.image.digest }}
{{- else }}{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{/* What the daemon's pods share with the Job that runs before an uninstall. */}}
{{- define "haldane.pod" -}}
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with index $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "haldane.container" -}}
image: {{ include "haldane.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.resources }}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* A role with its binding. It takes root, name, rules, an account or groups, and a namespace unless it is for the whole cluster. */}}
{{- define "haldane.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $.name | quote }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {app.kubernetes.io/name: haldane}
  {{- with $.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- if eq $object $kind }}
rules:
{{ trim $.rules }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name | quote }}}
{{- with $.groups }}
subjects:
{{- range . }}
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
{{- end }}
{{- else }}
subjects: [{kind: ServiceAccount, name: {{ $.account | default "haldane" }}, namespace: {{ $.root.Release.Namespace | quote }}}]
{{- end }}
{{- end }}
{{- end }}
{{- end }}
