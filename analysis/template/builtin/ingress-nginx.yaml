# The requests that ingress-nginx splits between an Ingress and its canary Ingress. See its internal/ingress/metric/collectors/socket.go.
# Both carry the main Ingress's Service, and the label canary names the other backend (rootfs/etc/nginx/lua/balancer.lua).
# The pods that the judge sees are the controller's.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: ingress-nginx}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - {name: errorCodes, type: regex, default: 5..|499, description: the statuses that are errors; 499 is a client that stopped waiting}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
  - {name: serviceLabel, type: name, default: service, description: the Service's label; use exported_service if the scrape adds its own service label}
  - {name: namespaceLabel, type: name, default: namespace, description: the namespace's label; use exported_namespace if the scrape adds its own namespace label}
  - {name: namespace, default: default, description: the Services' namespace; a Canary sets it}
  - {name: canaryService, default: canary, description: the canary's Service; a Canary with a router sets it}
  - {name: controlService, default: control, description: the control's Service}
  - {name: mainService, type: regex, default: .+, description: the Service that the main Ingress names}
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
    namespace: $(namespaceLabel)
    pod: $(podLabel)
    group:
      name: canary
      regex: true
      canary: $(namespace)-$(canaryService)-$(servicePort)
      control: $(namespace)-$(controlService)-$(servicePort)
      main: '-?'
  metrics:
  - name: ingress-nginx-errors
    ratio:
      bad: 'nginx_ingress_controller_requests{status=~"$(errorCodes)",$(serviceLabel)=~"$(mainService)",$(filter)}'
      total: 'nginx_ingress_controller_requests{status!="",$(serviceLabel)=~"$(mainService)",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    limit: $(errorsLimit)
    strata: [$(strata)]
  - name: ingress-nginx-latency
    histogram:
      series: 'nginx_ingress_controller_request_duration_seconds{status!="101",$(serviceLabel)=~"$(mainService)",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    limit: $(latencyLimit)
    strata: [$(strata)]
  - name: ingress-nginx-client-errors
    ratio:
      bursty: true
      bad: 'nginx_ingress_controller_requests{status=~"$(clientErrorCodes)",status!~"$(errorCodes)",$(serviceLabel)=~"$(mainService)",$(filter)}'
      total: 'nginx_ingress_controller_requests{status!="",$(serviceLabel)=~"$(mainService)",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
