template: resources
args: {minDuration: 1m, maxDuration: 15m}
series:
  resources-cpu: 0.2~2%
  resources-memory: 200Mi~1%
tests:
- name: a healthy release passes
  expect: pass
- name: twice the CPU fails
  canary:
    resources-cpu: 0.4~2%
  expect: {verdict: fail, metrics: {resources-cpu: fail}}
- name: twice the memory fails
  canary:
    resources-memory: 400Mi~1%
  expect: {verdict: fail, metrics: {resources-memory: fail}}
