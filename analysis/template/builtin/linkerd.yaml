# The requests that a pod's Linkerd proxy receives. See linkerd2-proxy's linkerd/http/metrics/src/requests/report.rs and
# linkerd/app/core/src/metrics.rs. Port 4191 is the proxy's own, which is probed and scraped.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: linkerd}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - {name: probes, type: regex, default: probe, description: the routes to ignore; Linkerd names one for the pod's probes}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
  - {name: grpcClientErrorCodes, type: regex, default: 3|5|6|7|8|9|10|11|16, description: the gRPC statuses that are client errors}
  - {name: errorsRelative, type: number, default: 50%, description: how much the share of errors may rise}
  - {name: errorsAbsolute, type: number, default: 0.2%, description: the extra rise allowed in percentage points}
  - {name: clientErrorsRelative, type: number, default: 50%, description: how much the share of client errors may rise}
  - {name: clientErrorsAbsolute, type: number, default: 3%, description: the extra rise allowed in percentage points}
  - {name: quantile, type: number, default: 95%, description: the quantile of latency that is compared}
  - {name: latencyRelative, type: number, default: 20%, description: how much that quantile may rise}
  - {name: latencyAbsolute, type: number, default: 5ms, description: the extra latency allowed}
  - {name: strata, default: "", description: the labels that identify a route; none turns that off}
  - {name: minDuration, type: duration, default: 5m, description: the minimum time before a pass}
  - {name: maxDuration, type: duration, default: "", description: the time after which an undecided analysis is inconclusive}
  - {name: warmUp, type: duration, default: "", description: how long a new pod may be slow}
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
  - name: linkerd-errors
    ratio:
      # A failure is a 5xx, a gRPC error, or a response that timed out or broke off.
      bad: 'response_total{classification="failure",direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)}'
      total: 'response_total{classification!="",direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    strata: [$(strata)]
  - name: linkerd-latency
    histogram:
      series: 'response_latency_ms{direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: linkerd-client-errors
    ratio:
      bursty: true
      bad: >-
        response_total{status_code=~"$(clientErrorCodes)",direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)} or
        response_total{grpc_status=~"$(grpcClientErrorCodes)",classification="success",direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)}
      total: 'response_total{classification!="",direction="inbound",route_name!~"$(probes)",target_port!="4191",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
