{{- define "haldane.webhook" -}}
{{- $root := first . -}}
clientConfig: {service: {namespace: {{ quote $root.Release.Namespace }}, name: haldane, path: {{ last . }}}}
admissionReviewVersions: [v1]
{{- with $root.Values.watchNamespace }}
namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}}
{{- end }}
{{- end }}

{{- define "haldane.notTheDaemon" -}}
- name: not-the-daemon
  expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:haldane'
{{- end }}

{{- define "haldane.theDaemon" -}}
- name: the-daemon
  expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:haldane'
{{- end }}

{{- define "haldane.notABypass" -}}
- name: not-an-allowed-bypass
  expression: >-
    object.metadata.?labels[?'haldane.dev/managed'].orValue('') != 'bypass' ||
    !authorizer.group('haldane.dev').resource('canaries').namespace(request.namespace).check('bypass').allowed()
{{- end }}

{{/* For the objects that a managed app depends on. It takes the root, and the expression that says which updates matter. */}}
{{- define "haldane.guarded" -}}
sideEffects: NoneOnDryRun
failurePolicy: Fail
objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
matchConditions:
{{ include "haldane.notTheDaemon" (first .) }}
{{ include "haldane.notABypass" . }}
- name: touches-the-hold
  expression: >-
    object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
    object.metadata.?annotations[?'haldane.dev/managed-for'] != oldObject.metadata.?annotations[?'haldane.dev/managed-for'] ||
    {{- trim (last .) | nindent 4 }}
{{- end }}

{{/* A port's own name and number lead to the same pods. They change with the routes that name them, which nothing holds. */}}
{{- define "haldane.rewires" -}}
object.spec.?selector != oldObject.spec.?selector ||
(object.spec.type == 'ExternalName') != (oldObject.spec.type == 'ExternalName') ||
object.spec.?ports.orValue([]).map(p, [dyn(p.protocol), dyn(p.targetPort)]) !=
oldObject.spec.?ports.orValue([]).map(p, [dyn(p.protocol), dyn(p.targetPort)]) ||
object.metadata.?annotations[?'haldane.dev/bridge'] != oldObject.metadata.?annotations[?'haldane.dev/bridge'] ||
(oldObject.metadata.?annotations[?'haldane.dev/bridge'].hasValue() && request.?subResource.orValue('') == '' && (
object.spec.?ports != oldObject.spec.?ports ||
object.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration'] !=
oldObject.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration'] ||
request.options.?fieldManager.orValue('').startsWith('helm') ||
(request.options.?fieldManager.orValue('') == 'kubectl-patch' && object == oldObject) ||
object.metadata.?managedFields.orValue([]).exists(m, m.operation == 'Apply' && m.manager == request.options.?fieldManager.orValue(''))))
{{- end }}

{{- define "haldane.touchesTheHold" -}}
{{ include "haldane.notABypass" . }}
- name: touches-the-hold
  expression: >-
    object.spec.template != oldObject.spec.template ||
    object.spec.?paused.orValue(false) != oldObject.spec.?paused.orValue(false) ||
    object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
    [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key, key.startsWith('haldane.dev/') &&
    object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
{{- end -}}

{{- if not .Values.observeOnly -}}
# The daemon fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: haldane, labels: {app.kubernetes.io/name: haldane}}
webhooks:
# An object that was written with no webhook loses its mark as it is applied again. This comes first, so that the others see it go.
- name: unchecked.haldane.dev
  {{- include "haldane.webhook" (list . "/drop-unchecked") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [canaries, clustercanarypolicies, analysistemplates, clusteranalysistemplates, clusterschedules], scope: "*"}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: applied-again
    expression: >-
      object.?unchecked.orValue(false) && (oldObject == null || object.spec != oldObject.spec ||
      request.options.?fieldManager.orValue('') == 'kubectl-client-side-apply' || request.options.?fieldManager.orValue('').startsWith('helm') ||
      object.metadata.?managedFields.orValue([]).exists(m, m.operation == 'Apply' && m.manager == request.options.?fieldManager.orValue('')))
# While the daemon is down, a managed Deployment can be scaled and annotated, and takes no new template.
- name: hold.haldane.dev
  {{- include "haldane.webhook" (list . "/hold") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  reinvocationPolicy: IfNeeded
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  {{- include "haldane.touchesTheHold" . | nindent 2 }}
# While the daemon is down, the data of a ConfigMap that is part of a revision cannot be changed.
- name: configmap.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-config") | nindent 2 }}
  # An edit waits until main names copies. That takes a moment, or as long as a change of leader.
  timeoutSeconds: 30
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], scope: Namespaced}
  {{- include "haldane.guarded" (list . `object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData`) | nindent 2 }}
# A write that leaves a bridged Service as it is may be a revert, so an apply is seen even then.
- name: service.haldane.dev
  {{- include "haldane.webhook" (list . "/bridge-service") | nindent 2 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services, services/status], scope: Namespaced}
  {{- include "haldane.guarded" (list . (include "haldane.rewires" .)) | nindent 2 }}
# Without it, the daemon gives the fields up in a second write.
- name: owners.haldane.dev
  {{- include "haldane.webhook" (list . "/keep-owners") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: the-daemon-rewires
    expression: >-
      request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:haldane' &&
      request.options.?fieldManager.orValue('') == 'haldane' && object.spec != oldObject.spec
# Holds a template that follows its Canary too closely for the daemon to have adopted the Deployment.
# It sees every other Deployment too, and so fails open.
- name: unadopted.haldane.dev
  {{- include "haldane.webhook" (list . "/hold-unadopted") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/managed, operator: DoesNotExist}]}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: starts-a-rolling-update
    expression: >-
      !oldObject.metadata.?labels[?'haldane.dev/managed'].hasValue() && !object.spec.?paused.orValue(false) &&
      (object.spec.template != oldObject.spec.template || oldObject.spec.?paused.orValue(false))
# Undoes what other webhooks do to the template in the daemon's own writes. Where it cannot, judged.haldane.dev refuses the write.
- name: keep.haldane.dev
  {{- include "haldane.webhook" (list . "/keep-template") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  reinvocationPolicy: IfNeeded
  objectSelector: {matchExpressions: [{key: haldane.dev/managed, operator: In, values: ["true", group]}]}
  matchConditions:
  {{- include "haldane.theDaemon" . | nindent 2 }}
# The record counts only with its own Deployment's UID, so a control that is a copy of main needs no daemon.
- name: pipeline.haldane.dev
  {{- include "haldane.webhook" (list . "/keep-pipeline") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, deployments/status], scope: Namespaced}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: writes-the-record
    expression: >-
      object.metadata.?annotations[?'haldane.dev/pipeline'] != oldObject.metadata.?annotations[?'haldane.dev/pipeline'] &&
      [string(oldObject.metadata.uid), '\\'].exists(text, object.metadata.?annotations[?'haldane.dev/pipeline'].orValue('').contains(text))
# Whoever may steer every Canary in question needs no daemon, and nor does the removal of a namespace.
- name: rules.haldane.dev
  {{- include "haldane.webhook" (list . "/authorise-rules") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE, DELETE], resources: [analysistemplates, clusteranalysistemplates, clusterschedules], scope: "*"}
  matchConditions:
  - name: not-the-garbage-collector
    expression: >-
      !(request.userInfo.username in ['system:kube-controller-manager',
      'system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector'])
  # An owner that does not exist would have the object deleted.
  - name: matters
    expression: >-
      request.operation != 'UPDATE' || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked ||
      object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
      object.metadata.?annotations[?'haldane.dev/only-for'] != oldObject.metadata.?annotations[?'haldane.dev/only-for']
  - name: may-not-steer-or-takes-it-over
    expression: >-
      (request.operation == 'UPDATE' && object.spec != oldObject.spec && object.metadata.?annotations[?'haldane.dev/only-for'].hasValue()) ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.?namespace.orValue({{ quote .Values.watchNamespace }}))
      .check(request.kind.kind == 'ClusterSchedule' ? 'override' : 'promote').allowed()
- name: command.haldane.dev
  {{- include "haldane.webhook" (list . "/stamp-command") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE], resources: [commands], scope: Namespaced}
- name: release.haldane.dev
  {{- include "haldane.webhook" (list . "/stamp-release") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE], resources: [releases], scope: Namespaced}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: haldane, labels: {app.kubernetes.io/name: haldane}}
webhooks:
- name: hold.haldane.dev
  {{- include "haldane.webhook" (list . "/check-hold") | nindent 2 }}
  # It marks the Canary as reconciling before a new template is stored.
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, deployments/status], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  {{- include "haldane.touchesTheHold" . | nindent 2 }}
- name: judged.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-template") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  {{- include "haldane.theDaemon" . | nindent 2 }}
  - name: starts-another-template
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].hasValue() && !object.spec.?paused.orValue(false) &&
      object.spec.template != oldObject.spec.template
# A paused Deployment that loses its ReplicaSet scales up an older one. The label lapses when Kubernetes makes that one current again.
- name: retired.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-retired") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/retired, operator: Exists}]}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: starts-a-retired-one
    expression: >-
      oldObject.spec.?replicas.orValue(1) == 0 && object.spec.?replicas.orValue(1) > 0 &&
      object.metadata.?labels[?'haldane.dev/retired'] == object.metadata.?annotations[?'deployment.kubernetes.io/revision']
# Where a Service cannot reach both versions, a rolling update keeps the last old pod until the daemon has moved the Service.
- name: serving.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-serving") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/serving, operator: Exists}]}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: stops-the-last-pod
    expression: oldObject.spec.?replicas.orValue(1) > 0 && object.spec.?replicas.orValue(1) == 0
# A backup tool restores objects with no owner.
- name: copy.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-copy") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments, replicasets], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/group, operator: Exists}]}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: made-for-a-rollout
    expression: object.metadata.?annotations[?'haldane.dev/rollout-uid'].hasValue() && !has(object.metadata.ownerReferences)
- name: group.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-group") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: group}}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: changes-the-pods
    expression: object.spec.template != oldObject.spec.template
- name: canary.haldane.dev
  {{- include "haldane.webhook" (list . "/check-canary") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [canaries], scope: Namespaced}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked
- name: policy.haldane.dev
  {{- include "haldane.webhook" (list . "/check-policy") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [clustercanarypolicies], scope: Cluster}
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked
# Only warns, so that removal never depends on the daemon.
- name: removal.haldane.dev
  {{- include "haldane.webhook" (list . "/advise-removal") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [DELETE], resources: [canaries], scope: Namespaced}
  timeoutSeconds: 2
# The controller checks a template again before it uses it.
- name: template.haldane.dev
  {{- include "haldane.webhook" (list . "/check-template") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [analysistemplates, clusteranalysistemplates], scope: "*"}
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec
# The controller takes a schedule that it cannot read for closed.
- name: schedule.haldane.dev
  {{- include "haldane.webhook" (list . "/check-schedule") | nindent 2 }}
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [clusterschedules], scope: Cluster}
# Keeps a copy of what is pruned while main needs it. Secrets are listed only where the daemon may copy them.
# Such a delete, like the creation of an optional ConfigMap, waits a moment for main to name copies.
# A Secret that is created again waits for main to leave them.
- name: config.haldane.dev
  {{- include "haldane.webhook" (list . "/watch-config") | nindent 2 }}
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 5
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps{{ if or .Values.keepPrunedSecrets .Values.releases.enabled }}, secrets{{ end }}], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps, serviceaccounts{{ if or .Values.keepPrunedSecrets .Values.releases.enabled }}, secrets{{ end }}], scope: Namespaced}
  {{- if not .Values.watchNamespace }}
  namespaceSelector:
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote .Release.Namespace }}]}]
  {{- end }}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: not-helms-own
    expression: >-
      (oldObject == null ? object : oldObject).?type.orValue('') != 'helm.sh/release.v1'
- name: record.haldane.dev
  {{- include "haldane.webhook" (list . "/guard-record") | nindent 2 }}
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [rollouts, releases/status, commands/status, canaries/status], scope: Namespaced}
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [UPDATE], resources: [releases, commands], scope: Namespaced}
  matchConditions:
  {{- include "haldane.notTheDaemon" . | nindent 2 }}
  - name: more-than-metadata
    expression: oldObject == null || object.spec != oldObject.spec || object.?status != oldObject.?status || object.?unchecked != oldObject.?unchecked
{{- end }}
