{{- if and .Values.withdrawOnUninstall (not .Values.observeOnly) }}
{{- /* These exist only while Helm uninstalls. It makes them in order of weight. */}}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: haldane-withdraw
  {{- include "haldane.metadata" . | nindent 2 }}
  annotations: {{ toJson $hook }}
{{- include "haldane.grant" (dict "root" . "name" "haldane-withdraw" "account" "haldane-withdraw" "namespace" .Values.watchNamespace "annotations" $hook "rules" `
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [list, abort]}
- {apiGroups: [haldane.dev], resources: [rollouts], verbs: [get]}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [create]}
- {apiGroups: [apps], resources: [deployments], verbs: [list]}
- {apiGroups: [""], resources: [services], verbs: [list]}`) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: haldane-withdraw
  {{- include "haldane.metadata" . | nindent 2 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1" "helm.sh/hook-output-log-policy" "hook-succeeded,hook-failed") $hook | toJson }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{ merge (dict "app.kubernetes.io/name" "haldane-withdraw") .Values.podLabels | toJson }}
    spec:
      serviceAccountName: haldane-withdraw
      restartPolicy: Never
      {{- include "haldane.pod" . | nindent 6 }}
      containers:
      - name: withdraw
        {{- include "haldane.container" . | nindent 8 }}
        # It gives up, and says why, before Helm's own five minutes are over.
        args: [withdraw, --reason=Haldane is being uninstalled, --timeout=4m, {{ with .Values.watchNamespace }}--namespace={{ . }}{{ else }}--all-namespaces{{ end }}]
{{- end }}
