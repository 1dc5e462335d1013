# The requests that an Istio waypoint sends to each group's Deployment. The pods that the judge sees are the waypoint's.
# See istio/proxy's source/extensions/filters/http/istio_stats/istio_stats.cc.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: istio-ambient}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - {name: errorCodes, type: regex, default: 5..|0, description: the HTTP statuses that are errors; 0 is a caller that stopped waiting}
  - {name: grpcErrorCodes, type: regex, default: 1|2|4|12|13|14|15, description: the gRPC statuses that are errors}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
  - {name: grpcClientErrorCodes, type: regex, default: 3|5|6|7|8|9|10|11|16, description: the gRPC statuses that are client errors}
  - {name: deployment, default: main, description: main's Deployment; a Canary sets it}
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
  - {name: podLabel, type: name, default: pod, description: the label that holds a pod's name}
  minDuration: $(minDuration)
  maxDuration: $(maxDuration)
  warmUp: $(warmUp)
  step: $(step)
  ingestionDelay: $(ingestionDelay)
  labels:
    namespace: destination_workload_namespace
    pod: $(podLabel)
    group: {name: destination_workload, canary: $(deployment)-canary, control: $(deployment)-control, main: $(deployment)}
  metrics:
  - name: istio-ambient-errors
    ratio:
      # A failed gRPC call has the HTTP status 200, and so has a response that the pod broke off.
      bad: >-
        istio_requests_total{reporter="waypoint",response_code=~"$(errorCodes)",$(filter)} or
        istio_requests_total{reporter="waypoint",grpc_response_status=~"$(grpcErrorCodes)",$(filter)} or
        istio_requests_total{reporter="waypoint",response_code=~"2..",response_flags=~"(.*,)?(UC|UR|UT|UPE)(,.*)?",$(filter)}
      total: 'istio_requests_total{reporter="waypoint",response_code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    strata: [$(strata)]
  - name: istio-ambient-latency
    histogram:
      series: 'istio_request_duration_milliseconds{reporter="waypoint",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: istio-ambient-client-errors
    ratio:
      bursty: true
      bad: >-
        istio_requests_total{reporter="waypoint",response_code=~"$(clientErrorCodes)",response_code!~"$(errorCodes)",$(filter)} or
        istio_requests_total{reporter="waypoint",grpc_response_status=~"$(grpcClientErrorCodes)",$(filter)}
      total: 'istio_requests_total{reporter="waypoint",response_code!="",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
