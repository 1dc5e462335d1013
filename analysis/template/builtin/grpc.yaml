# A gRPC server's own metrics, from Go or Java. See go-grpc-middleware's providers/prometheus/server_metrics.go and
# java-grpc-prometheus's ServerMetrics.java. The server must switch its histogram on. A stream's length is no latency, and is left out.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: grpc}
spec:
  args:
  - {name: filter, type: matchers, default: 'grpc_service!="grpc.health.v1.Health"', description: matchers for the requests to judge}
  - name: errorCodes
    type: regex
    default: Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss|UNKNOWN|DEADLINE_EXCEEDED|UNIMPLEMENTED|INTERNAL|UNAVAILABLE|DATA_LOSS
    description: the codes that are the server's fault
  - {name: unaryErrorCodes, type: regex, default: Canceled|CANCELLED, description: more error codes for unary calls whose client stopped waiting}
  - name: clientErrorCodes
    type: regex
    default: (?i)Invalid_?Argument|Not_?Found|Already_?Exists|Permission_?Denied|Resource_?Exhausted|Failed_?Precondition|Aborted|Out_?Of_?Range|Unauthenticated
    description: the codes that are the client's fault
  - {name: durationMetric, type: name, default: grpc_server_handling_seconds, description: the histogram of latency}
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
  aliases:
  - {metric: $(durationMetric), also: [grpc_server_handled_latency_seconds]}
  metrics:
  - name: grpc-errors
    ratio:
      bad: >-
        grpc_server_handled_total{grpc_code=~"$(errorCodes)",$(filter)} or
        grpc_server_handled_total{grpc_code=~"$(unaryErrorCodes)",grpc_type=~"unary|UNARY",$(filter)}
      total: 'grpc_server_handled_total{grpc_code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    strata: [$(strata)]
  - name: grpc-latency
    histogram:
      series: '$(durationMetric){grpc_type=~"unary|UNARY",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: grpc-client-errors
    ratio:
      bursty: true
      bad: 'grpc_server_handled_total{grpc_code=~"$(clientErrorCodes)",grpc_code!~"$(errorCodes)",$(filter)}'
      total: 'grpc_server_handled_total{grpc_code!="",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
