template: linkerd
args: {minDuration: 1m, maxDuration: 5m}
series:
  response_total{direction="inbound",classification="success",status_code="200"}: 500
  response_latency_ms{direction="inbound"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: a failure with no status is an error
  canary:
    response_total{direction="inbound",classification="failure",error="timeout"}: 20
  expect: {verdict: fail, metrics: {linkerd-errors: fail}}
- name: many more 404s fail
  canary:
    response_total{direction="inbound",classification="success",status_code="404"}: 200
  expect: {verdict: fail, metrics: {linkerd-client-errors: fail}}
- name: a slower release fails
  canary:
    response_latency_ms{direction="inbound"}: 500@80ms
  expect: {verdict: fail, metrics: {linkerd-latency: fail}}
- name: the pod's own calls do not count
  canary:
    response_total{direction="outbound",classification="failure"}: 100
  expect: pass
- name: probes and scrapes are no traffic
  series:
    response_total{direction="inbound",classification="success",status_code="200"}: 0
    response_latency_ms{direction="inbound"}: 0@1ms
    response_total{direction="inbound",classification="success",route_name="probe"}: 500
    response_total{direction="inbound",classification="success",target_port="4191"}: 500
  expect: {verdict: inconclusive, reason: NoTraffic}
