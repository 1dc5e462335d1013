template: istio-ambient
args: {minDuration: 1m, maxDuration: 5m}
series:
  istio_requests_total{reporter="waypoint",response_code="200",response_flags="-"}: 500
  istio_request_duration_milliseconds{reporter="waypoint"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: a request that timed out is an error
  canary:
    istio_requests_total{reporter="waypoint",response_code="0",response_flags="DC"}: 10
  expect: {verdict: fail, metrics: {istio-ambient-errors: fail}}
- name: a slower release fails
  canary:
    istio_request_duration_milliseconds{reporter="waypoint"}: 500@80ms
  expect: {verdict: fail, metrics: {istio-ambient-latency: fail}}
- name: the pod's own calls do not count
  canary:
    istio_requests_total{reporter="source",response_code="503"}: 100
  expect: pass
