# Write ordinary selectors. Haldane adds the matchers that select the canary's pods or the control's.
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata:
  name: http
spec:
  minDuration: 2m
  maxDuration: 30m
  metrics:
  - name: errors
    ratio:
      bad: http_requests_total{code=~"5.."}
      total: http_requests_total
    # If the control fails 0.1% of its requests, the canary may fail 0.35%.
    tolerance: {relative: 50%, absolute: 0.2%}
  - name: latency
    histogram:
      series: http_request_duration_seconds
      quantile: 0.95
    tolerance: {relative: 20%}
  - name: memory
    gauge:
      query: process_resident_memory_bytes
    tolerance: {relative: 20%}
