{{- define "haldane.rules.view" -}}
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates, clusteranalysistemplates, clustercanarypolicies, clusterschedules, rollouts, releases, commands], verbs: [get, list, watch]}
# What the command line and the console show beside them.
- {apiGroups: [apps], resources: [deployments, replicasets, controllerrevisions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods, pods/log, services, events, resourcequotas, persistentvolumeclaims], verbs: [get, list, watch]}
# Saved logs go together with pods/log.
- {apiGroups: [evidence.haldane.dev], resources: [podlogs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
{{- end }}

{{- define "haldane.rules.operate" -}}
{{ include "haldane.rules.view" . }}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [create]}
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [advance, promote, pause, resume, abort, retry, undo, restart, retry-job, ignore-job, terminate-job]}
{{- end }}

{{- define "haldane.rules.lease" -}}
{{- if .Values.shards }}
# The names of the shards' Leases are not known in advance, and Kubernetes cannot limit a list by label.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
{{- else }}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [haldane], verbs: [get]}
{{- end }}
{{- end }}

{{- define "haldane.rules.whereabouts" -}}
# To find the daemon's namespace.
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [haldane], verbs: [get]}
{{- end -}}

# These are for people. Of Kubernetes' own kinds they grant nothing that the built-in role view does not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-view
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
{{ include "haldane.rules.view" . }}
---
# A Diff holds values from ConfigMaps, which the role view may read, and haldane-view alone may not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-view-diffs
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- {apiGroups: [evidence.haldane.dev], resources: [diffs], verbs: [get, list, watch]}
---
# Steers rollouts, and can edit neither an app nor its policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-operate
  labels: {app.kubernetes.io/name: haldane}
rules:
{{ include "haldane.rules.operate" . }}
---
# Whoever may edit a namespace's Deployments may manage and steer their rollouts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-edit
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
{{ include "haldane.rules.operate" . }}
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates], verbs: [create, update, patch, delete]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-bypass
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [bypass, override]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [approve]}
{{- /* A role that is bound in an app's namespace cannot reach the daemon's, so groups are given these. */}}
{{- with .Values.leaseReaders }}
{{- include "haldane.grant" (dict "root" $ "name" "haldane-lease-reader" "groups" . "namespace" $.Release.Namespace "rules" (include "haldane.rules.lease" $)) }}
{{- include "haldane.grant" (dict "root" $ "name" "haldane-lease-reader" "groups" . "rules" (include "haldane.rules.whereabouts" $)) }}
{{- end }}
