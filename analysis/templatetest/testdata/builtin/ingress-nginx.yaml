template: ingress-nginx
args: {minDuration: 1m, maxDuration: 5m}
pods: {canary: 2, control: 0, main: 2}
series:
  nginx_ingress_controller_requests{service="shop",status="200"}: 500
  nginx_ingress_controller_request_duration_seconds{service="shop",status="200"}: 500@40ms
tests:
- name: a healthy release passes
  expect: pass
- name: 5xx are errors
  canary:
    nginx_ingress_controller_requests{service="shop",status="504"}: 20
  expect: {verdict: fail, metrics: {ingress-nginx-errors: fail}}
- name: a client that gave up is an error
  canary:
    nginx_ingress_controller_requests{service="shop",status="499"}: 10
  expect: {verdict: fail, metrics: {ingress-nginx-errors: fail}}
- name: many more 404s fail
  canary:
    nginx_ingress_controller_requests{service="shop",status="404"}: 200
  expect: {verdict: fail, metrics: {ingress-nginx-client-errors: fail}}
- name: a slower release fails
  canary:
    nginx_ingress_controller_request_duration_seconds{service="shop",status="200"}: 500@80ms
  expect: {verdict: fail, metrics: {ingress-nginx-latency: fail}}
- name: a WebSocket's length is no latency
  canary:
    nginx_ingress_controller_request_duration_seconds{service="shop",status="101"}: 100@60s
  expect: pass
- name: another Service's errors do not count
  args: {mainService: shop}
  canary:
    nginx_ingress_controller_requests{service="other",status="500"}: 100
  expect: pass
