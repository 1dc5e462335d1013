template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_requests_total{code="200"}: 500
  http_request_duration_seconds: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: 5xx are errors
  canary:
    http_requests_total{code="503"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: a client that gave up is an error
  canary:
    http_requests_total{code="499"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: a slower release fails
  canary:
    http_request_duration_seconds: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
- name: a release that answers a third of its requests with 404 fails
  canary:
    http_requests_total{code="200"}: 350
    http_requests_total{code="404"}: 150
  expect: {verdict: fail, metrics: {http-client-errors: fail}}
- name: a tenth of requests refused fails
  canary:
    http_requests_total{code="200"}: 450
    http_requests_total{code="401"}: 50
  expect: {verdict: fail, metrics: {http-client-errors: fail}}
- name: noise of 404s neither fails nor holds
  series:
    http_requests_total{code="404"}: 25~50%
  canary:
    http_requests_total{code="404"}: 30~50%
  expect: {verdict: pass, by: 2m}
- name: a scanner's visit to one canary pod does not fail it
  canary-1:
    http_requests_total{code="404"}: 0 400 0
  expect: pass
- name: an app whose usual answer is 404 passes
  series:
    http_requests_total{code="404"}: 2000
  expect: pass
- name: an app that fails most requests in every group does not pass
  series:
    http_requests_total{code="500"}: 2000
  expect: {verdict: inconclusive}
- name: failing probes are not errors
  canary:
    http_requests_total{code="503",handler="/readyz"}: 100
  expect: pass
- name: a route that only sounds like a probe counts
  canary:
    http_requests_total{code="500",handler="/patients/:id/health"}: 100
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: probes and scrapes are no traffic
  series:
    http_requests_total{code="200"}: 0
    http_request_duration_seconds: 0@1ms
    http_requests_total{code="200",handler="/healthz"}: 500
    http_requests_total{code="200",path="/metrics"}: 500
    http_request_duration_seconds{handler="/healthz"}: 500@1ms
  expect: {verdict: inconclusive, reason: NoTraffic}
- name: a canary that loses requests fails
  shares: {canary: 1, control: 1, main: 2}
  canary:
    http_requests_total{code="200"}: 300
    http_request_duration_seconds: 300@40ms
  expect: {verdict: fail, reason: RequestsMissing}
- name: one route that is much slower fails
  series:
    http_request_duration_seconds{handler="/cart"}: 15@10ms
  canary:
    http_request_duration_seconds{handler="/cart"}: 15@50ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
- name: a heavier mix of routes is not slower
  args: {maxDuration: 15m}
  series:
    http_request_duration_seconds{handler="/"}: 500@20ms
    http_request_duration_seconds{handler="/report"}: 20@400ms
  canary:
    http_request_duration_seconds{handler="/report"}: 120@400ms
  expect: pass
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_server_request_duration_seconds{http_response_status_code="200",http_route="/cart"}: 500@40ms
tests:
- name: OpenTelemetry, healthy
  canary:
    http_server_request_duration_seconds{http_response_status_code="503",http_route="/health"}: 100@40ms
  expect: pass
- name: OpenTelemetry, with errors
  canary:
    http_server_request_duration_seconds{http_response_status_code="500",http_route="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: OpenTelemetry, slower
  canary:
    http_server_request_duration_seconds{http_response_status_code="200",http_route="/cart"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_server_duration_milliseconds{http_status_code="200",http_route="/cart"}: 500@40ms
tests:
- name: older OpenTelemetry, healthy
  canary:
    http_server_duration_milliseconds{http_status_code="503",http_route="/health"}: 100@40ms
  expect: pass
- name: older OpenTelemetry, with errors
  canary:
    http_server_duration_milliseconds{http_status_code="500",http_route="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: older OpenTelemetry, slower
  canary:
    http_server_duration_milliseconds{http_status_code="200",http_route="/cart"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_request_duration_seconds{status_code="200",route="/cart"}: 500@40ms
tests:
- name: fastify-metrics, healthy
  canary:
    http_request_duration_seconds{status_code="503",route="/livez"}: 100@40ms
  expect: pass
- name: fastify-metrics, with errors
  canary:
    http_request_duration_seconds{status_code="500",route="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: fastify-metrics, slower
  canary:
    http_request_duration_seconds{status_code="200",route="/cart"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  django_http_responses_total_by_status_view_method_total{status="200",view="cart"}: 500
  django_http_requests_latency_seconds_by_view_method{view="cart"}: 500@40ms
tests:
- name: django-prometheus, healthy
  canary:
    django_http_responses_total_by_status_view_method_total{status="503",view="prometheus-django-metrics"}: 100
  expect: pass
- name: django-prometheus, with errors
  canary:
    django_http_responses_total_by_status_view_method_total{status="500",view="cart"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: django-prometheus, slower
  canary:
    django_http_requests_latency_seconds_by_view_method{view="cart"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  rails_requests_total{status="200",controller="carts",action="show"}: 500
  rails_request_duration_seconds{controller="carts",action="show"}: 500@40ms
tests:
- name: yabeda-rails, healthy
  canary:
    rails_requests_total{status="503",controller="rails/health",action="show"}: 100
  expect: pass
- name: yabeda-rails, with errors
  canary:
    rails_requests_total{status="500",controller="carts",action="show"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: yabeda-rails, slower
  canary:
    rails_request_duration_seconds{controller="carts",action="show"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
buckets: {ruby_http_request_duration_seconds: []}
series:
  ruby_http_requests_total{status="200",controller="carts",action="show"}: 500
  ruby_http_request_duration_seconds{controller="carts",action="show"}: 500@40ms
tests:
- name: prometheus_exporter, healthy
  canary:
    ruby_http_requests_total{status="503",controller="rails/health",action="show"}: 100
  expect: pass
- name: prometheus_exporter, with errors
  canary:
    ruby_http_requests_total{status="-1",controller="carts",action="show"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
- name: prometheus_exporter, slower
  canary:
    ruby_http_request_duration_seconds{controller="carts",action="show"}: 500@80ms
  expect: {verdict: fail, metrics: {http-latency: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_server_requests_total{code="200",path="/cart"}: 500
  http_server_request_duration_seconds{path="/cart"}: 500@40ms
tests:
- name: Ruby's prometheus-client, healthy
  expect: pass
- name: Ruby's prometheus-client, raising
  canary:
    http_server_exceptions_total{exception="NoMethodError"}: 20
  expect: {verdict: fail, metrics: {http-errors: fail}}
---
template: http
args: {minDuration: 1m, maxDuration: 5m}
series:
  http_request_duration_seconds: 500@40ms
tests:
- name: a status that is not HTTP's could hide errors
  series:
    http_requests_total{status="error"}: 500
  expect: noData
---
template: http
interval: 60s
pods: {canary: 1, control: 1, main: 2}
series:
  http_requests_total{code="200"}: 120~10%
  http_requests_total{code="404"}: 2~50%
  http_request_duration_seconds: 120@40ms
tests:
- name: on a quiet service, 404s are settled long before errors are
  for: 10m
  expect: {verdict: undecided, metrics: {http-client-errors: pass}}
- name: a scanner that spends a minute on the only canary pod does not fail it
  canary:
    http_requests_total{code="404"}: 2x3 200 2
  expect: pass
- name: nor does one that spends two minutes on every pod
  series:
    http_requests_total{code="404"}: 2x3 200~50%x2 2
  expect: pass
- name: a lost route is caught in minutes
  canary:
    http_requests_total{code="200"}: 84
    http_requests_total{code="404"}: 38
  expect: {verdict: fail, by: 5m}
- name: a scanner's visit across two scrapes does not fail it
  canary:
    http_requests_total{code="404"}: 2x3 200x2 2
  expect: pass
- name: nor does it with frequent scrapes
  interval: 15s
  canary:
    http_requests_total{code="404"}: 2x8 200x2 2
  expect: pass
