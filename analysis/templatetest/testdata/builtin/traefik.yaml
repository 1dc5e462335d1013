template: traefik
args: {minDuration: 1m, maxDuration: 5m}
series:
  traefik_service_requests_total{code="200",protocol="http"}: 500
  traefik_service_request_duration_seconds{protocol="http"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: 5xx are errors
  canary:
    traefik_service_requests_total{code="502",protocol="http"}: 20
  expect: {verdict: fail, metrics: {traefik-errors: fail}}
- name: a client that gave up is an error
  canary:
    traefik_service_requests_total{code="499",protocol="http"}: 10
  expect: {verdict: fail, metrics: {traefik-errors: fail}}
- name: a gRPC call's code is its gRPC status
  canary:
    traefik_service_requests_total{code="14",protocol="grpc"}: 20
  expect: {verdict: fail, metrics: {traefik-errors: fail}}
- name: and may be 2 for one that succeeded
  canary:
    traefik_service_requests_total{code="2",protocol="grpc"}: 20
  expect: pass
- name: many more 404s fail
  canary:
    traefik_service_requests_total{code="404",protocol="http"}: 200
  expect: {verdict: fail, metrics: {traefik-client-errors: fail}}
- name: a slower release fails
  canary:
    traefik_service_request_duration_seconds{protocol="http"}: 500@80ms
  expect: {verdict: fail, metrics: {traefik-latency: fail}}
- name: a WebSocket's length is no latency
  canary:
    traefik_service_request_duration_seconds{protocol="websocket"}: 100@60s
  expect: pass
