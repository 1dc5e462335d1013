# An Argo Rollouts analysis that runs Haldane as a Job. Add it to a Rollout's steps:
#
#   - setWeight: 20
#   - analysis:
#       templates: [{templateName: haldane}]
#       args:
#       - {name: rollout, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
#       - {name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
#       - {name: canary-hash, valueFrom: {podTemplateHashValue: Latest}}
#       - {name: stable-hash, valueFrom: {podTemplateHashValue: Stable}}
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: haldane
spec:
  args: [{name: rollout}, {name: namespace}, {name: canary-hash}, {name: stable-hash}]
  metrics:
  - name: haldane
    provider:
      job:
        spec:
          # Otherwise Kubernetes would repeat a failed analysis until one passed.
          backoffLimit: 0
          # An evicted pod, for example in a node drain, has no verdict, so it is replaced.
          podFailurePolicy:
            rules:
            - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
          template:
            spec:
              restartPolicy: Never
              containers:
              - name: haldane
                image: registry.example.com/haldane
                command: [/haldane]
                args:
                - verify
                - --template=http
                - --prometheus=http://prometheus.monitoring:9090
                - --namespace={{args.namespace}}
                - --canary=pod=~"{{args.rollout}}-{{args.canary-hash}}-.+"
                - --control=pod=~"{{args.rollout}}-{{args.stable-hash}}-.+"
                # Also waits this long if Prometheus is down when the Job starts.
                - --no-data-deadline=10m
                # Shows the verdict in `kubectl describe pod`.
                - --report=text=/dev/termination-log
