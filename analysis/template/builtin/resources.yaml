# Each pod's CPU and memory, from the kubelet's cAdvisor. The series with no container are the pod's own totals, and POD is its sandbox.
# A container counts once, though two jobs may scrape it: the kubelet serves these names at /metrics/resource too.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: resources}
spec:
  args:
  - {name: container, type: regex, default: .+, description: the containers to judge}
  - {name: cpuWindow, type: duration, default: 2m, description: the time over which CPU is averaged; at least two scrapes}
  - {name: cpuRelative, type: number, default: 30%, description: how much CPU may rise}
  - {name: cpuAbsolute, type: number, default: "0.02", description: the extra CPU allowed in cores}
  - {name: memoryRelative, type: number, default: 20%, description: how much the working set may rise}
  - {name: memoryAbsolute, type: number, default: 16Mi, description: the extra memory allowed}
  - {name: minDuration, type: duration, default: 5m, description: the minimum time before a pass}
  - {name: maxDuration, type: duration, default: "", description: the time after which an undecided analysis is inconclusive}
  - {name: warmUp, type: duration, default: 3m, description: how long a new pod may be slow}
  - {name: step, type: duration, default: "", description: how often the judge checks the metrics; the scrape interval if left out}
  - {name: ingestionDelay, type: duration, default: "", description: how long a sample takes to reach the store}
  - {name: namespaceLabel, type: name, default: namespace, description: the label that holds a pod's namespace}
  - {name: podLabel, type: name, default: pod, description: the label that holds a pod's name}
  minDuration: $(minDuration)
  maxDuration: $(maxDuration)
  warmUp: $(warmUp)
  step: $(step)
  ingestionDelay: $(ingestionDelay)
  labels: {namespace: $(namespaceLabel), pod: $(podLabel)}
  metrics:
  - name: resources-cpu
    gauge:
      query: sum(max by (container) (rate(container_cpu_usage_seconds_total{container=~"$(container)",container!~"POD|"}[$(cpuWindow)])))
    tolerance: {relative: $(cpuRelative), absolute: $(cpuAbsolute)}
  - name: resources-memory
    gauge:
      query: sum(max by (container) (container_memory_working_set_bytes{container=~"$(container)",container!~"POD|"}))
    tolerance: {relative: $(memoryRelative), absolute: $(memoryAbsolute)}
