# An HTTP server's own metrics, under the names of the usual libraries. A pod that exports several is read under the first.
# The totals need a status: without one, errors could not be seen and would count as none.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: http}
spec:
  args:
  - {name: filter, type: matchers, default: "", description: matchers for the requests to judge}
  - name: probes
    type: regex
    default: '(?i)(/api)?(/v\d+)?(/-|/_|/q|/internal|/management)?/?_*(health(z|y|[-_]?check)?(/(live|ready|liveness|readiness|started|startup|\*\*))?|readyz?|readiness|livez?|liveness|startupz?|ping|up|metrics|prometheus)_*/?|/actuator(/.*)?|rails/health|ok_computer/.*|health_check[:/.].*|prometheus-django-metrics|(\w+\.)+(health(z|_?check)?|readiness|liveness)(view)?'
    description: the routes of probes and scrapes, which are ignored
  - {name: errorCodes, type: regex, default: 5..|499|-1, description: the statuses that are errors; 499 is a client that stopped waiting}
  - {name: clientErrorCodes, type: regex, default: "4..", description: the statuses that are client errors}
  - {name: requestsMetric, type: name, default: http_requests_total, description: the counter of requests}
  - {name: statusLabel, type: name, default: code, description: its label for the status}
  - {name: durationMetric, type: name, default: http_request_duration_seconds, description: the histogram or summary of latency}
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
  - metric: $(requestsMetric)
    also:
    - http_server_request_duration_seconds_count # OpenTelemetry: semantic-conventions, docs/http/http-metrics.md
    - http_request_duration_seconds_count # express-prom-bundle, src/index.js; fastify-metrics, src/fastify-metrics.ts
    - django_http_responses_total_by_status_view_method_total # django-prometheus, django_prometheus/middleware.py
    - rails_requests_total # yabeda-rails, lib/yabeda/rails.rb
    - ruby_http_requests_total # prometheus_exporter, lib/prometheus_exporter/server/web_collector.rb; an exception is status -1
    - http_server_requests_total # prometheus-client for Ruby, lib/prometheus/middleware/collector.rb
    - http_server_duration_milliseconds_count # OpenTelemetry before its names were stable
  - metric: $(durationMetric)
    also:
    - http_server_request_duration_seconds # OpenTelemetry, and prometheus-client for Ruby
    - django_http_requests_latency_seconds_by_view_method
    - rails_request_duration_seconds
    - ruby_http_request_duration_seconds # a summary
    - http_server_duration_milliseconds
  - label: $(statusLabel)
    also: [http_response_status_code, status_code, status, statusCode, http_status_code]
    values: '[1-5]..|-1' # a label named status may as well hold ok and error
  - label: route
    also: [http_route, path, uri, handler, view, controller, exported_endpoint]
  metrics:
  - name: http-errors
    ratio:
      # Ruby's prometheus-client counts a request that raises only as an exception.
      bad: >-
        $(requestsMetric){$(statusLabel)=~"$(errorCodes)",route!~"$(probes)",$(filter)} or
        http_server_exceptions_total{$(filter)}
      total: >-
        $(requestsMetric){$(statusLabel)!="",route!~"$(probes)",$(filter)} or
        http_server_exceptions_total{$(filter)}
    tolerance: {relative: $(errorsRelative), absolute: $(errorsAbsolute)}
    strata: [$(strata)]
  - name: http-latency
    histogram:
      series: '$(durationMetric){route!~"$(probes)",$(filter)}'
      quantile: $(quantile)
    tolerance: {relative: $(latencyRelative), absolute: $(latencyAbsolute)}
    strata: [$(strata)]
  - name: http-client-errors
    ratio:
      bursty: true
      bad: '$(requestsMetric){$(statusLabel)=~"$(clientErrorCodes)",$(statusLabel)!~"$(errorCodes)",route!~"$(probes)",$(filter)}'
      total: '$(requestsMetric){$(statusLabel)!="",route!~"$(probes)",$(filter)}'
    tolerance: {relative: $(clientErrorsRelative), absolute: 'max($(clientErrorsAbsolute), $(errorsAbsolute))'}
    limit: 100% # a healthy app may refuse most of its requests
    strata: [$(strata)]
