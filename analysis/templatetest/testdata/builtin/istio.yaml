template: istio
args: {minDuration: 1m, maxDuration: 5m}
series:
  istio_requests_total{reporter="destination",response_code="200",response_flags="-"}: 500
  istio_request_duration_milliseconds{reporter="destination"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: a request that timed out is an error
  canary:
    istio_requests_total{reporter="destination",response_code="0",response_flags="DC"}: 10
  expect: {verdict: fail, metrics: {istio-errors: fail}}
- name: a slower release fails
  canary:
    istio_request_duration_milliseconds{reporter="destination"}: 500@80ms
  expect: {verdict: fail, metrics: {istio-latency: fail}}
- name: the pod's own calls do not count
  canary:
    istio_requests_total{reporter="source",response_code="503"}: 100
  expect: pass
- name: 5xx are errors
  canary:
    istio_requests_total{reporter="destination",response_code="503"}: 20
  expect: {verdict: fail, metrics: {istio-errors: fail}}
- name: a gRPC error under HTTP 200 is one
  canary:
    istio_requests_total{reporter="destination",response_code="200",grpc_response_status="14"}: 20
  expect: {verdict: fail, metrics: {istio-errors: fail}}
- name: so is a cancelled call
  canary:
    istio_requests_total{reporter="destination",response_code="200",grpc_response_status="1"}: 20
  expect: {verdict: fail, metrics: {istio-errors: fail}}
- name: so is a response that the pod broke off
  canary:
    istio_requests_total{reporter="destination",response_code="200",response_flags="UC"}: 20
  expect: {verdict: fail, metrics: {istio-errors: fail}}
- name: many more 404s fail
  canary:
    istio_requests_total{reporter="destination",response_code="404"}: 200
  expect: {verdict: fail, metrics: {istio-client-errors: fail}}
- name: as do many more calls that are not found
  canary:
    istio_requests_total{reporter="destination",response_code="200",grpc_response_status="5"}: 200
  expect: {verdict: fail, metrics: {istio-client-errors: fail}}
