# Haldane's verdict as a step of an Argo Rollout. Apply this once, and add to the Rollout's steps:
#
#   - setWeight: 20
#   - analysis:
#       templates: [{templateName: haldane, clusterScope: true}]
#       args:
#       - {name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
#       - {name: rollout, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
#       - {name: canary, valueFrom: {podTemplateHashValue: Latest}}
#       - {name: stable, valueFrom: {podTemplateHashValue: Stable}}
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: haldane}
spec:
  args: [{name: namespace}, {name: rollout}, {name: canary}, {name: stable}]
  metrics:
  - name: haldane
    # Ask until the verdict is pass or fail. If there is no verdict after 35 minutes, pause the rollout.
    # Keep inconclusiveLimit below count. Otherwise Argo before v1.8 treats a missing verdict as a success.
    initialDelay: 15s
    interval: 15s
    count: 140
    inconclusiveLimit: 139
    consecutiveSuccessLimit: 1
    # Argo tries again every 10 s, so Haldane may be down for ten minutes.
    consecutiveErrorLimit: 60
    successCondition: result.action == "advance"
    failureCondition: result.action == "rollback"
    provider:
      web:
        url: http://haldane-serve.haldane-system:8090/argo
        method: POST
        jsonBody: &request
          name: "{{args.namespace}}/{{args.rollout}}"
          templates: [http]
          namespace: "{{args.namespace}}"
          canary: {replicaSets: ["{{args.rollout}}-{{args.canary}}"]}
          main: {replicaSets: ["{{args.rollout}}-{{args.stable}}"]}
  # This is measured once. It makes each run start a new analysis, including a retry after an abort.
  - name: haldane-start
    consecutiveErrorLimit: 60
    failureCondition: result.action == "rollback"
    provider:
      web:
        url: http://haldane-serve.haldane-system:8090/argo/start
        method: POST
        jsonBody: *request
