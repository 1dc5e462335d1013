apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: worker}
spec:
  minDuration: 1m
  maxDuration: 5m
  metrics:
  - name: duration
    mean: {sum: job_duration_milliseconds_sum, count: job_duration_milliseconds_count}
    tolerance: {relative: 20%}
    strata: [queue]
  - name: failures
    ratio: {bad: 'jobs_total{result="failed"}', total: jobs_total}
    limit: 5%
  - name: lag
    gauge: {query: queue_lag_seconds}
    shared: true
    limit: 60s
---
template: worker.yaml
series:
  job_duration_milliseconds{queue="mail"}: 200@40ms~2%
  job_duration_milliseconds{queue="video"}: 20@2s~2%
  jobs_total{result="done"}: 220
shared:
  queue_lag_seconds: 5s
tests:
- name: a healthy release passes
  expect: pass
- name: a slower mean fails
  canary: {'job_duration_milliseconds{queue="video"}': 20@4s~2%}
  expect: {verdict: fail, metrics: {duration: fail}}
- name: more of the slow jobs is not slower
  canary: {'job_duration_milliseconds{queue="video"}': 60@2s~2%}
  expect: pass
- name: a mean's parts can be given outright
  series: {duration.count: 100, duration.sum: 4s~2%}
  canary: {duration.sum: 8s~2%}
  expect: {verdict: fail, metrics: {duration: fail}}
- name: worse than the control but within a limit alone passes
  canary: {'jobs_total{result="failed"}': 4}
  expect: pass
- name: past a limit alone fails
  canary: {'jobs_total{result="failed"}': 40}
  expect: {verdict: fail, reason: OverLimit, metrics: {failures: fail}}
- name: a lag that grows past its limit fails
  shared: {queue_lag_seconds: 5sx2 300s}
  expect: {verdict: fail, metrics: {lag: fail}}
- name: a lag that cannot be read never passes
  shared: {queue_lag_seconds: _}
  expect: noData
