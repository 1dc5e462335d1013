# The requests that Traefik sends to each group's Service. See its pkg/middlewares/metrics/metrics.go. The series are Traefik's own,
# so the groups are found by its names for those Services, and the pods that the judge sees are Traefik's.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: traefik}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - {name: errorCodes, type: regex, default: 5..|499, description: the statuses that are errors; 499 is a client that stopped waiting}
  - {name: grpcErrorCodes, type: regex, default: 1|4|12|13|14|15, description: the gRPC statuses that are errors}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
  - {name: grpcClientErrorCodes, type: regex, default: 3|5|6|7|8|9|10|11|16, description: the gRPC statuses that are client errors}
  - {name: serviceLabel, type: name, default: service, description: the Service's label; use exported_service if the scrape adds its own service label}
  - {name: namespace, default: default, description: the Services' namespace; a Canary sets it}
  - {name: canaryService, default: canary, description: the canary's Service; a Canary with a router sets it}
  - {name: controlService, default: control, description: the control's Service}
  - {name: mainService, default: main, description: main's Service}
  - {name: servicePort, type: regex, default: '(http-)?[0-9]+(-grpc)?|https?|web', description: the port as the route names it}
  - {name: errorsRelative, type: number, default: 50%, description: how much the share of errors may rise}
  - {name: errorsAbsolute, type: number, default: 0.2%, description: the extra rise allowed in percentage points}
  - {name: errorsLimit, type: number, default: "", description: a hard limit on the share of errors}
  - {name: clientErrorsRelative, type: number, default: 50%, description: how much the share of client errors may rise}
  - {name: clientErrorsAbsolute, type: number, default: 3%, description: the extra rise allowed in percentage points}
  - {name: quantile, type: number, default: 95%, description: the quantile of latency that is compared}
  - {name: latencyRelative, type: number, default: 20%, description: how much that quantile may rise}
  - {name: latencyAbsolute, type: number, default: 5ms, description: the extra latency allowed}
  - {name: latencyLimit, type: number, default: "", description: a hard limit on the quantile of latency}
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
      # A gRPC call's code is its gRPC status. Traefik reads no trailers, so a 2 (Unknown) may be a call that succeeded.
      bad: 'traefik_service_requests_total{code=~"$(errorCodes)|$(grpcErrorCodes)",$(filter)}'
      total: 'traefik_service_requests_total{code!="",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    limit: $(errorsLimit)
    strata: [$(strata)]
  - name: traefik-latency
    histogram:
      series: 'traefik_service_request_duration_seconds{protocol!~"websocket|sse",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    limit: $(latencyLimit)
    strata: [$(strata)]
  - name: traefik-client-errors
    ratio:
      bursty: true
      bad: 'traefik_service_requests_total{code=~"$(clientErrorCodes)|$(grpcClientErrorCodes)",code!~"$(errorCodes)",$(filter)}'
      total: 'traefik_service_requests_total{code!="",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
