apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: traefik}
spec:
  args:
  - {name: filter, type: matchers, default: ""}
  - {name: errorCodes, type: regex, default: "5.."}
  - {name: serviceLabel, type: name, default: service}
  - {name: namespace, default: default}
  - {name: canaryService, default: canary}
  - {name: controlService, default: control}
  - {name: mainService, default: main}
  - {name: servicePort, type: regex, default: '(http-)?[0-9]+(-grpc)?|https?|web'}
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
  - {name: podLabel, type: name, default: pod}
  minDuration: $(minDuration)
  maxDuration: $(maxDuration)
  warmUp: $(warmUp)
  step: $(step)
  ingestionDelay: $(ingestionDelay)
  labels:
    namespace: ""
    pod: $(podLabel)
    group:
      name: $(serviceLabel)
      regex: true
      # With Gateway API, later versions of Traefik put the route first, and the backend's index in place of the port.
      canary: '(.+-svc-)?$(namespace)-$(canaryService)-$(servicePort)@kubernetes.*'
      control: '(.+-svc-)?$(namespace)-$(controlService)-$(servicePort)@kubernetes.*'
      main: '(.+-svc-)?$(namespace)-$(mainService)-$(servicePort)@kubernetes.*'
  metrics:
  - name: traefik-errors
    ratio:
      bad: 'traefik_service_requests_total{code=~"$(errorCodes)",$(filter)}'
      total: 'traefik_service_requests_total{code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
  - name: traefik-latency
    histogram:
      series: 'traefik_service_request_duration_seconds{protocol!~"websocket|sse",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
