# Prometheus alert rules for Haldane. For the Prometheus Operator, this file's content is the spec of a PrometheusRule.
groups:
- name: haldane-daemon
  rules:
  - alert: HaldaneDown
    expr: absent(haldane_leader)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Haldane is being scraped
      description: While Haldane is down, no canary is judged and managed Deployments refuse new versions. Look at its pods.
  - alert: HaldaneHasNoLeader
    expr: max without (instance, pod) (haldane_leader) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Haldane runs the rollouts
      description: No canary is judged or rolled back. Look at the Lease haldane, and in the log for a watch that was refused.
  - alert: HaldaneStepsFailing
    expr: sum without (instance, pod, outcome) (rate(haldane_steps_total{outcome="error"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Haldane's controller keeps failing
      description: Its log names the Deployment and the cause, under "trying again".
  - alert: HaldaneWebhookFailing
    expr: sum without (instance, pod, outcome) (rate(haldane_admissions_total{outcome="error"}[5m])) > 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: Haldane's webhook {{ $labels.webhook }} cannot decide
      description: The writes that it guards are refused. Look at the daemon's log, and whether it reaches the API server.
  - alert: HaldaneWebhookSlow
    expr: histogram_quantile(0.99, sum without (instance, pod) (rate(haldane_admission_duration_seconds_bucket[5m]))) > 2.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Haldane's webhook {{ $labels.webhook }} is slow
      description: A write is refused once the webhook times out. Look at the daemon's CPU, and at the API server.
  - alert: HaldaneCertificateExpiring
    expr: min without (instance, pod) (haldane_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Haldane's webhook has no certificate, or one that expires within 30 days
      description: It should have been renewed four months before its end. The log says why not, under "could not create or renew the webhook's certificate".
  - alert: HaldaneStoreFailing
    expr: |
      sum without (instance, pod, outcome) (rate(haldane_store_queries_total{outcome="error"}[5m]))
        / sum without (instance, pod, outcome) (rate(haldane_store_queries_total[5m])) > 0.25
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Queries of the provider {{ $labels.provider }} are failing
      description: Canaries that are judged by it cannot advance, and are rolled back at their noDataDeadline. The status of each such Canary quotes the error; `haldane get -A` lists them.
  - alert: HaldaneNotificationsLost
    expr: sum without (instance, pod, outcome) (increase(haldane_notifications_total{outcome=~"failed|dropped"}[30m])) > 0
    labels: {severity: warning}
    annotations:
      summary: Notifications to the channel {{ $labels.channel }} were lost
      description: The log says why, under "a notification was not sent".

# Dropping the reason, and the replica, keeps an alert's clock running when they change.
- name: haldane-canaries
  rules:
  - alert: HaldaneRolloutStalled
    expr: max without (instance, pod, state, reason) (haldane_canary_state{state="Stalled"})
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: The rollout of {{ $labels.namespace }}/{{ $labels.canary }} cannot end without a person
      description: Run `haldane status {{ $labels.canary }} -n {{ $labels.namespace }}`.
  - alert: HaldaneCanaryHasNoData
    expr: max without (instance, pod, state, reason) (haldane_canary_state{state="Progressing", reason="NoData"})
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The canary of {{ $labels.namespace }}/{{ $labels.canary }} serves, and cannot be judged
      description: Run `haldane status {{ $labels.canary }} -n {{ $labels.namespace }}`.
  - alert: HaldaneCanaryBlocked
    expr: max without (instance, pod, state, reason) (haldane_canary_state{state="Blocked"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.canary }} cannot roll out"
      description: Run `haldane status {{ $labels.canary }} -n {{ $labels.namespace }}`.
  - alert: HaldaneCanaryBypassed
    expr: max without (instance, pod, state, reason) (haldane_canary_state{state="Bypassed"})
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: New versions of {{ $labels.namespace }}/{{ $labels.canary }} roll out with no canary
      description: Run `haldane status {{ $labels.canary }} -n {{ $labels.namespace }}`.
  - alert: HaldaneCanaryWaiting
    expr: |
      max without (instance, pod, state, reason) (
        haldane_canary_state{state="Progressing", reason=~"WaitingForAdvance|Inconclusive|TooLittleTraffic|JobFailed|ConfigShared|NeedsRelease"})
    for: 4h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.canary }} has waited four hours for a decision"
      description: Run `haldane status {{ $labels.canary }} -n {{ $labels.namespace }}`.
  - alert: HaldaneCanaryRolledBack
    expr: max without (instance, pod, state, reason) (haldane_canary_state{state="RolledBack"})
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.canary }} was rolled back, and waits for a fix"
      description: Run `haldane explain {{ $labels.canary }} -n {{ $labels.namespace }}`.
