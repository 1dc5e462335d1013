{{- define "haldane.rules.cluster" }}
- {apiGroups: [haldane.dev], resources: [clusteranalysistemplates, clustercanarypolicies, clusterschedules], verbs: [get, list, watch]}
- {apiGroups: [haldane.dev], resources: [clustercanarypolicies/status], verbs: [update]}
# For their labels, by which a ClusterCanaryPolicy selects them.
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]{{ with .Values.watchNamespace }}, resourceNames: [{{ quote . }}]{{ end }}}
# To learn which kinds of policy can name a Service. They are read only once a Canary has a router.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [haldane]
  verbs: [get, list, watch, update]
{{- end }}

{{- define "haldane.rules.apps" }}
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates], verbs: [get, list, watch]}
# Only for the Canaries of a ClusterCanaryPolicy.
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [create, patch, delete]}
- {apiGroups: [haldane.dev], resources: [rollouts], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [list, watch, delete]}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [list, watch, delete]}
- {apiGroups: [haldane.dev], resources: [canaries/status, analysistemplates/status, releases/status, commands/status], verbs: [update]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
# A paused Deployment does not repair its ReplicaSets, so the daemon does.
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch, create, patch, delete]}
# For the approved content of ConfigMaps, and an approved template that is too large for an annotation.
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
# To tell Helm of config that was rejected with no new template.
- {apiGroups: [apps], resources: [deployments/status], verbs: [update]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
# A kind of route is read only once a Canary names it, so those that you do not use can be left out.
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes], verbs: [get, list, watch, patch]}
- {apiGroups: [traefik.io], resources: [traefikservices], verbs: [get, list, watch, patch]}
- {apiGroups: [networking.istio.io], resources: [virtualservices], verbs: [get, list, watch, patch]}
# nginx needs a canary Ingress. An ALB's bindings say when it has a Service's targets.
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, patch, create, delete]}
- {apiGroups: [elbv2.k8s.aws], resources: [targetgroupbindings], verbs: [list, watch]}
# The policies that name an app's Service are copied for its groups' Services.
- {apiGroups: [gateway.networking.k8s.io], resources: [backendtlspolicies, backendlbpolicies], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [gateway.networking.x-k8s.io], resources: [xbackendtrafficpolicies], verbs: [get, list, watch, create, update, delete]}
- apiGroups: [networking.gke.io]
  resources: [healthcheckpolicies, gcpbackendpolicies, gcpclienttlspolicies, gcpsessionaffinitypolicies, gcptrafficdistributionpolicies]
  verbs: [get, list, watch, create, update, delete]
- {apiGroups: [networking.istio.io], resources: [destinationrules], verbs: [get, list, watch, create, update, delete]}
# Other policies are only read, so that no rollout takes traffic past one.
- {apiGroups: [security.istio.io], resources: [authorizationpolicies, requestauthentications], verbs: [list, watch]}
{{- range .Values.policyGroups }}
{{ print "- " (dict "apiGroups" (list .) "resources" (list "*") "verbs" (list "list" "watch") | toJson) }}
{{- end }}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
# To save the log and the events of a failed canary or job, and the values that a rollout changes.
- {apiGroups: [""], resources: [pods, pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [evidence.haldane.dev], resources: [podlogs, diffs], verbs: [get, create]}
# Only for keepFailedPod.
- {apiGroups: [""], resources: [pods], verbs: [create, patch, delete]}
# Read only when a canary's pod is slow to mount its volumes, to say why.
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
# For the kubernetes provider's CPU and memory.
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
# To replace main's pods while a revision is held.
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# To keep main on its approved ConfigMaps, and to see who else uses them. Only names are watched.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
# To stand in for a ServiceAccount that is pruned while main needs it. The copy has no rights. Only names are watched.
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create, delete]}
{{- if .Values.keepPrunedSecrets }}
# To keep a copy of a Secret that is pruned while main needs it. Only names are watched.
- {apiGroups: [""], resources: [secrets], verbs: [list, watch, create, delete]}
{{- end }}
# Only dry runs, to learn the defaults that an upgrade of Kubernetes has added.
- {apiGroups: [""], resources: [podtemplates], verbs: [create]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- if .Values.releases.enabled }}
# Only for releases.
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
# Only for releases: the kinds that they may change, and the workloads that may share their config.
- {apiGroups: [""], resources: [services, serviceaccounts], verbs: [get, create, patch, update, delete]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, create, patch, update, delete]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, create, patch, update, delete]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, create, patch, update, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, patch, update, delete]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, create, patch, update, delete]}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes], verbs: [get, create, patch, update, delete]}
- {apiGroups: [traefik.io], resources: [traefikservices, ingressroutes], verbs: [get, create, patch, update, delete]}
- {apiGroups: [networking.istio.io], resources: [virtualservices, destinationrules], verbs: [get, create, patch, update, delete]}
{{- with .Values.releases.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "haldane.rules.own" }}
# Kubernetes cannot limit create by name.
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [haldane-webhook], verbs: [get, list, watch, update]}
# The HTTP API's records.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
# One for each shard. The console lists them, to say when a shard is down.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: haldane
  {{- include "haldane.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- include "haldane.grant" (dict "root" . "name" "haldane-daemon" "rules" (include "haldane.rules.granted" (dict "root" . "rules" (include "haldane.rules.cluster" .)))) }}
{{- include "haldane.grant" (dict "root" . "name" "haldane-daemon" "namespace" .Release.Namespace "rules" (include "haldane.rules.granted" (dict "root" . "own" true "rules" (include "haldane.rules.own" .)))) }}
{{- include "haldane.grant" (dict "root" . "name" "haldane-daemon-apps" "namespace" .Values.watchNamespace "rules" (include "haldane.rules.granted" (dict "root" . "rules" (include "haldane.rules.apps" .)))) }}
{{- range .Values.providerSecrets }}
{{- $rule := printf `- {apiGroups: [""], resources: [secrets], resourceNames: [%q], verbs: [get]}` .name }}
{{- include "haldane.grant" (dict "root" $ "name" (print "haldane-secret-" .name) "namespace" (.namespace | default $.Release.Namespace) "rules" $rule) }}
{{- end }}
