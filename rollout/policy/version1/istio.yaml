apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: istio}
spec:
  args:
  - {name: filter, type: matchers, default: ""}
  - {name: errorCodes, type: regex, default: "5.."}
  - {name: grpcErrorCodes, type: regex, default: 2|4|12|13|14|15}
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
  - name: istio-errors
    ratio:
      bad: >-
        istio_requests_total{reporter="destination",response_code=~"$(errorCodes)",$(filter)} or
        istio_requests_total{reporter="destination",grpc_response_status=~"$(grpcErrorCodes)",$(filter)}
      total: 'istio_requests_total{reporter="destination",response_code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
  - name: istio-latency
    histogram:
      series: 'istio_request_duration_milliseconds{reporter="destination",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
