template: grpc
args: {minDuration: 1m, maxDuration: 5m}
series:
  grpc_server_handled_total{grpc_code="OK",grpc_type="unary"}: 500
  grpc_server_handling_seconds{grpc_type="unary"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: Internal is an error
  canary:
    grpc_server_handled_total{grpc_code="Internal",grpc_type="unary"}: 20
  expect: {verdict: fail, metrics: {grpc-errors: fail}}
- name: a call whose client gave up is an error
  canary:
    grpc_server_handled_total{grpc_code="Canceled",grpc_type="unary"}: 20
  expect: {verdict: fail, metrics: {grpc-errors: fail}}
- name: a cancelled stream is not
  canary:
    grpc_server_handled_total{grpc_code="Canceled",grpc_type="server_stream"}: 20
  expect: pass
- name: many more NotFound fail
  canary:
    grpc_server_handled_total{grpc_code="NotFound",grpc_type="unary"}: 200
  expect: {verdict: fail, metrics: {grpc-client-errors: fail}}
- name: a slower release fails
  canary:
    grpc_server_handling_seconds{grpc_type="unary"}: 500@80ms
  expect: {verdict: fail, metrics: {grpc-latency: fail}}
---
template: grpc
args: {minDuration: 1m, maxDuration: 5m}
series:
  grpc_server_handled_total{grpc_code="OK",grpc_type="UNARY"}: 500
  grpc_server_handled_latency_seconds{grpc_type="UNARY"}: 500@40ms
tests:
- name: Java, healthy
  expect: pass
- name: Java, slower
  canary:
    grpc_server_handled_latency_seconds{grpc_type="UNARY"}: 500@80ms
  expect: {verdict: fail, metrics: {grpc-latency: fail}}
- name: Java, cancelled
  canary:
    grpc_server_handled_total{grpc_code="CANCELLED",grpc_type="UNARY"}: 20
  expect: {verdict: fail, metrics: {grpc-errors: fail}}
