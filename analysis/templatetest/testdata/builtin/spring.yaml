template: spring
args: {minDuration: 1m, maxDuration: 5m}
buckets: {spring-latency: []}
series:
  http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: 5xx are errors
  canary:
    http_server_requests_seconds{status="500",outcome="SERVER_ERROR",exception="none",uri="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {spring-errors: fail}}
- name: an exception after a 200 is an error
  canary:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="IOException",uri="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {spring-errors: fail}}
- name: a request with no outcome is an error
  canary:
    http_server_requests_seconds{status="UNKNOWN",outcome="UNKNOWN",exception="none",uri="/cart"}: 20@40ms
  expect: {verdict: fail, metrics: {spring-errors: fail}}
- name: Spring Boot 2's None is no exception
  canary:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 0@40ms
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="None",uri="/cart"}: 500@40ms
  expect: pass
- name: a few exceptions that refuse a request are not errors
  canary:
    http_server_requests_seconds{status="400",outcome="CLIENT_ERROR",exception="BindException",uri="/cart"}: 5@40ms
  expect: pass
- name: a lost route fails
  canary:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 350@40ms
    http_server_requests_seconds{status="404",outcome="CLIENT_ERROR",exception="none",uri="/**"}: 150@2ms
  expect: {verdict: fail, metrics: {spring-client-errors: fail}}
- name: a slower mean fails
  canary:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 500@60ms
  expect: {verdict: fail, metrics: {spring-latency: fail}}
- name: with buckets, a slower tail fails
  buckets: {spring-latency: [25ms, 50ms, 75ms, 100ms, 125ms, 250ms, 500ms]}
  canary:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 450@30ms+50@200ms
  expect: {verdict: fail, metrics: {spring-latency: fail}}
- name: the actuator is no traffic
  series:
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/cart"}: 0@40ms
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/actuator/health/**"}: 500@1ms
    http_server_requests_seconds{status="200",outcome="SUCCESS",exception="none",uri="/actuator/prometheus"}: 500@1ms
  expect: {verdict: inconclusive, reason: NoTraffic}
