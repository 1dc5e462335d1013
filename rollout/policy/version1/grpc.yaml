apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: grpc}
spec:
  args:
  - {name: filter, type: matchers, default: 'grpc_service!="grpc.health.v1.Health"'}
  - name: errorCodes
    type: regex
    default: Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss|UNKNOWN|DEADLINE_EXCEEDED|UNIMPLEMENTED|INTERNAL|UNAVAILABLE|DATA_LOSS
    description: the codes that are the server's fault
  - {name: errorsRelative, type: number, default: 50%}
  - {name: errorsAbsolute, type: number, default: 0.2%}
  - {name: quantile, type: number, default: 95%}
  - {name: latencyRelative, type: number, default: 20%}
  - {name: latencyAbsolute, type: number, default: 5ms}
  - {name: minDuration, type: duration, default: 5m}
  - {name: maxDuration, type: duration, default: ""}
  - {name: warmUp, type: duration, default: ""}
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
  - name: grpc-errors
    ratio:
      bad: 'grpc_server_handled_total{grpc_code=~"$(errorCodes)",$(filter)}'
      total: 'grpc_server_handled_total{grpc_code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
  - name: grpc-latency
    histogram:
      series: 'grpc_server_handling_seconds{grpc_type=~"unary|UNARY",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
