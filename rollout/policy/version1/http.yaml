apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: http}
spec:
  args:
  - {name: filter, type: matchers, default: ""}
  - {name: errorCodes, type: regex, default: "5.."}
  - {name: requestsMetric, type: name, default: http_requests_total}
  - {name: statusLabel, type: name, default: code}
  - {name: durationMetric, type: name, default: http_request_duration_seconds}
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
  - name: http-errors
    ratio:
      bad: >-
        $(requestsMetric){$(statusLabel)=~"$(errorCodes)",$(filter)} or
        http_server_request_duration_seconds_count{http_response_status_code=~"$(errorCodes)",$(filter)}
      total: >-
        $(requestsMetric){$(statusLabel)!="",$(filter)} or
        http_server_request_duration_seconds_count{http_response_status_code!="",$(filter)}
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
  - name: http-latency
    histogram:
      series: >-
        $(durationMetric){$(filter)} or
        http_server_request_duration_seconds{$(filter)}
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
