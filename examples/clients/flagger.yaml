# Haldane's verdict in a Flagger Canary: copy the five webhooks, after any gates of your own.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop, namespace: prod}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service: {port: 80}
  analysis:
    interval: 1m
    threshold: 5
    stepWeights: [10, 30]
    webhooks:
    - name: haldane-start
      type: pre-rollout
      url: http://haldane-serve.haldane-system:8090/flagger/pre-rollout
      # A failure of this hook counts toward threshold. Eight retries let Haldane be down for two minutes.
      retries: 8
      metadata:
        templates: http
        phases: "2"
    - name: haldane-step
      type: confirm-traffic-increase
      url: http://haldane-serve.haldane-system:8090/flagger/confirm-traffic-increase
      muteAlert: true
    - name: haldane-promote
      type: confirm-promotion
      url: http://haldane-serve.haldane-system:8090/flagger/confirm-promotion
      muteAlert: true
    - name: haldane-rollback
      type: rollback
      url: http://haldane-serve.haldane-system:8090/flagger/rollback
    - name: haldane-end
      type: post-rollout
      url: http://haldane-serve.haldane-system:8090/flagger/post-rollout
