{{/*
Cuts the daemon's rules down to what observing needs, where observeOnly is set: all of Haldane's own kinds, events,
and the reading of workloads. It takes root, rules, and own for the daemon's namespace, where it keeps its lease and records.
*/}}
{{- define "haldane.rules.granted" -}}
{{- if not .root.Values.observeOnly }}{{ .rules }}{{ else }}
{{- range $rule := fromYamlArray .rules }}
{{- $group := first $rule.apiGroups }}
{{- $verbs := list }}
{{- if has "secrets" $rule.resources }}
{{- else if or $.own (hasSuffix "haldane.dev" $group) (eq (join "," $rule.resources) "events") }}
{{- $verbs = $rule.verbs }}
{{- else if has $group (list "" "apps" "batch" "autoscaling" "discovery.k8s.io" "metrics.k8s.io") }}
{{- range $rule.verbs }}{{ if has . (list "get" "list" "watch") }}{{ $verbs = append $verbs . }}{{ end }}{{ end }}
{{- end }}
{{- if $verbs }}
- {{ set $rule "verbs" $verbs | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
With no webhook, nobody checks the rights of an object's author. The API server itself then marks each object that is
written, whether or not the daemon runs. It takes a CustomResourceDefinition, and changes it.
*/}}
{{- define "haldane.markUnchecked" -}}
{{- $schema := (first .spec.versions).schema.openAPIV3Schema }}
{{- with $schema.properties.unchecked }}
{{- $_ := set . "default" true }}
{{- $_ := set . "enum" (list true) }}
{{- end }}
{{- if eq .spec.names.kind "Canary" }}
{{- /* Helm and Flux would wait for a new Canary's first status. */}}
{{- $_ := unset $schema.properties.status "default" }}
{{- else if eq .spec.names.kind "Release" }}
{{- $_ := set $schema "x-kubernetes-validations" (list (dict "rule" "oldSelf.hasValue()" "optionalOldSelf" true
  "message" "Haldane is installed only to observe, and applies no Release; apply the manifests yourself")) }}
{{- end }}
{{- end }}
