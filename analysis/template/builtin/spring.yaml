# Spring Boot's own metrics, from Micrometer. It has no buckets unless they are switched on, and the mean is then compared.
# The labels are those of spring-framework's DefaultServerRequestObservationConvention.java.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: spring}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - name: probes
    type: regex
    default: '(?i)(/api)?(/v\d+)?(/-|/_|/q|/internal|/management)?/?_*(health(z|y|[-_]?check)?(/(live|ready|liveness|readiness|started|startup|\*\*))?|readyz?|readiness|livez?|liveness|startupz?|ping|up|metrics|prometheus)_*/?|/actuator(/.*)?'
    description: the routes of probes and scrapes, which are ignored
  - {name: errorCodes, type: regex, default: "5..", description: the statuses that are errors}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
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
  aliases: # Micrometer's registry for OTLP counts in milliseconds
  - {metric: http_server_requests_seconds_count, also: [http_server_requests_milliseconds_count]}
  - {metric: http_server_requests_seconds, also: [http_server_requests_milliseconds]}
  metrics:
  - name: spring-errors
    ratio:
      # A response that had begun keeps its 200 beside the exception. One that the client gave up on may have no outcome.
      bad: >-
        http_server_requests_seconds_count{status=~"$(errorCodes)",uri!~"$(probes)",$(filter)} or
        http_server_requests_seconds_count{status=~"2..",exception!~"none|None|",uri!~"$(probes)",$(filter)} or
        http_server_requests_seconds_count{outcome="UNKNOWN",uri!~"$(probes)",$(filter)}
      total: 'http_server_requests_seconds_count{status!="",uri!~"$(probes)",$(filter)}'
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    strata: [$(strata)]
  - name: spring-latency
    histogram:
      series: 'http_server_requests_seconds{uri!~"$(probes)",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: spring-client-errors
    ratio:
      bursty: true
      bad: 'http_server_requests_seconds_count{status=~"$(clientErrorCodes)",status!~"$(errorCodes)",uri!~"$(probes)",$(filter)}'
      total: 'http_server_requests_seconds_count{status!="",uri!~"$(probes)",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
