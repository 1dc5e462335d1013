# The requests that Traefik sends to each group's Service. See its pkg/middlewares/metrics/metrics.go. The series are Traefik's own,
# so the groups are found by its names for those Services, and the pods that the judge sees are Traefik's.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: traefik}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: the requests that count}
  - {name: errorCodes, type: regex, default: 5..|499, description: the statuses that are errors; 499 is a client that gave up waiting}
  - {name: grpcErrorCodes, type: regex, default: 1|4|12|13|14|15, description: the gRPC statuses that are errors}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that refuse a request}
  - {name: grpcClientErrorCodes, type: regex, default: 3|5|6|7|8|9|10|11|16, description: the gRPC statuses that refuse a request}
  - {name: serviceLabel, type: name, default: service, description: exported_service where the scrape adds a service label of its own}
  - {name: namespace, default: default, description: the Services' namespace; a Canary gives it}
  - {name: canaryService, default: canary, description: the canary's Service; a Canary with a router gives it}
  - {name: controlService, default: control, description: the same for the control}
  - {name: mainService, default: main, description: the same for main}
  - {name: servicePort, type: regex, default: '(http-)?[0-9]+(-grpc)?|https?|web', description: the port as the route names it}
  - {name: errorsRelative, type: number, default: 50%, description: how much the share of errors may rise}
  - {name: errorsAbsolute, type: number, default: 0.2%, description: and by how many points beyond that}
  - {name: clientErrorsRelative, type: number, default: 50%, description: how much the share of refused requests may rise}
  - {name: clientErrorsAbsolute, type: number, default: 3%, description: and by how many points beyond that}
  - {name: quantile, type: number, default: 95%, description: the quantile of latency that is compared}
  - {name: latencyRelative, type: number, default: 20%, description: how much that quantile may rise}
  - {name: latencyAbsolute, type: number, default: 5ms, description: and by how much time beyond that}
  - {name: strata, default: "", description: the labels that tell routes apart; none turns that off}
  - {name: minDuration, type: duration, default: 5m, description: no pass before this}
  - {name: maxDuration, type: duration, default: "", description: inconclusive from here on}
  - {name: warmUp, type: duration, default: "", description: how long a fresh pod may be slow}
  - {name: step, type: duration, default: "", description: how often the judge looks; the scrape interval if left out}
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
    strata: [$(strata)]
  - name: traefik-latency
    histogram:
      series: 'traefik_service_request_duration_seconds{protocol!~"websocket|sse",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: traefik-client-errors
    ratio:
      bursty: true
      bad: 'traefik_service_requests_total{code=~"$(clientErrorCodes)|$(grpcClientErrorCodes)",code!~"$(errorCodes)",$(filter)}'
      total: 'traefik_service_requests_total{code!="",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
