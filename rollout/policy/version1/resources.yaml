apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: resources}
spec:
  args:
  - {name: container, type: regex, default: .+}
  - {name: cpuWindow, type: duration, default: 2m}
  - {name: cpuRelative, type: number, default: 30%}
  - {name: cpuAbsolute, type: number, default: "0.02"}
  - {name: memoryRelative, type: number, default: 20%}
  - {name: memoryAbsolute, type: number, default: 16Mi}
  - {name: minDuration, type: duration, default: 5m}
  - {name: maxDuration, type: duration, default: ""}
  - {name: warmUp, type: duration, default: 3m}
  - {name: step, type: duration, default: ""}
  - {name: ingestionDelay, type: duration, default: ""}
  - {name: namespaceLabel, type: name, default: namespace}
  - {name: podLabel, type: name, default: pod}
  minDuration: $(minDuration)
  maxDuration: $(maxDuration)
  warmUp: $(warmUp)
  step: $(step)
  ingestionDelay: $(ingestionDelay)
  labels: {namespace: $(namespaceLabel), pod: $(podLabel)}
  metrics:
  - name: resources-cpu
    gauge:
      query: sum(rate(container_cpu_usage_seconds_total{container=~"$(container)",container!~"POD|"}[$(cpuWindow)]))
    tolerance: {relative: $(cpuRelative), absolute: $(cpuAbsolute)}
  - name: resources-memory
    gauge:
      query: sum(container_memory_working_set_bytes{container=~"$(container)",container!~"POD|"})
    tolerance: {relative: $(memoryRelative), absolute: $(memoryAbsolute)}
