{{- /* They are templates because Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- if $.Values.observeOnly }}{{ include "haldane.markUnchecked" $definition }}{{ end }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
