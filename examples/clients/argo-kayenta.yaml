# Argo's kayenta provider, with only its address changed. It needs a stored config of this name and application:
# see kayenta-config.json. Argo v1.9 or later fills in each window's start and end.
#
# As a step of a Rollout, pass it the pods' hashes:
#
#   - analysis:
#       templates: [{templateName: kayenta}]
#       args:
#       - {name: canary, valueFrom: {podTemplateHashValue: Latest}}
#       - {name: stable, valueFrom: {podTemplateHashValue: Stable}}
#
# In an Experiment, pass it the ReplicaSets' names. Set requiredForCompletion and no duration, or the Experiment can end
# as a success before there is a verdict. Its pods need traffic: let your Service select them, or set a weight for each.
#
#   - experiment:
#       templates: [{name: baseline, specRef: stable}, {name: canary, specRef: canary}]
#       analyses:
#       - name: kayenta
#         templateName: kayenta
#         requiredForCompletion: true
#         args:
#         - {name: canary, value: "{{templates.canary.replicaset.name}}"}
#         - {name: stable, value: "{{templates.baseline.replicaset.name}}"}
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: kayenta}
spec:
  args: [{name: canary}, {name: stable}]
  metrics:
  - name: kayenta
    initialDelay: 10m
    # Argo tries again every 10 s, so Haldane may be down for ten minutes.
    consecutiveErrorLimit: 60
    provider:
      kayenta:
        address: http://haldane-serve.haldane-system:8090/kayenta
        application: shop
        canaryConfigName: shop
        metricsAccountName: prometheus
        configurationAccountName: haldane
        storageAccountName: haldane
        lookback: true
        threshold: {pass: 95, marginal: 75}
        scopes:
        # The config matches a scope as a regular expression, so these accept a hash or a ReplicaSet's full name.
        - name: default
          controlScope: {scope: "(shop-)?{{args.stable}}", region: prod, step: 15}
          experimentScope: {scope: "(shop-)?{{args.canary}}", region: prod, step: 15}
