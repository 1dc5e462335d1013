---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustercanarypolicies.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: ClusterCanaryPolicy
    listKind: ClusterCanaryPolicyList
    plural: clustercanarypolicies
    shortNames:
    - ccp
    singular: clustercanarypolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.mode
      name: Mode
      type: string
    - jsonPath: .status.selected
      name: Selected
      type: integer
    - jsonPath: .status.skipped
      name: Skipped
      type: integer
    - jsonPath: .status.conflicts
      name: Conflicts
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterCanaryPolicy gives each Deployment that it selects a Canary
          of the same name, and fills in what a hand-written Canary leaves out.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: |-
              ClusterCanaryPolicySpec selects Deployments, and has the settings for their Canaries. It needs at least one of the
              two selectors.
            properties:
              canary:
                description: |-
                  Canary can have any field of a Canary except deployment. In service and traffic, $(deployment) is replaced by each
                  Deployment's name.
                properties:
                  allowRecreate:
                    description: |-
                      AllowRecreate accepts a Deployment with the Recreate strategy. Set it only if several of the
                      app's pods, of two versions, can run at once.
                    type: boolean
                  analysis:
                    description: Analysis decides each phase. Without it, each phase
                      waits for `haldane advance`.
                    properties:
                      args:
                        additionalProperties:
                          type: string
                        description: |-
                          Args sets the templates' arguments. A plain name applies to every template that declares it; template.name applies
                          only to that template.
                        maxProperties: 100
                        type: object
                      holdDeadline:
                        description: HoldDeadline is how long after maxDuration an
                          inconclusive canary is rolled back. The default is 1d.
                        maxLength: 66
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                        type: string
                      minRequests:
                        description: 'MinRequests is how many requests the canary
                          must serve for onInconclusive: advance. The default is 100.'
                        format: int32
                        minimum: 1
                        type: integer
                      noDataDeadline:
                        description: NoDataDeadline is how long metrics may be missing
                          before the canary is rolled back. The default is 10m.
                        maxLength: 66
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                        type: string
                      onInconclusive:
                        description: |-
                          OnInconclusive says what happens when there is no verdict by maxDuration. With hold, the default, Haldane keeps
                          judging and notifies a person. With rollback, it rolls back. With advance, it continues without a pass, once the
                          canary has served minRequests and shown no harm.
                        enum:
                        - hold
                        - rollback
                        - advance
                        type: string
                      templates:
                        description: |-
                          Templates names the templates to use. All of their metrics must pass. Each name is looked up as an AnalysisTemplate
                          in the same namespace, then as a ClusterAnalysisTemplate, then as a built-in template such as http, spring or
                          resources. The default is auto, which finds the app's metrics, unless phases name their own templates.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 10
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                  controlUpTo:
                    description: |-
                      ControlUpTo is the highest percentage at which a control runs, or 0 for no control. The maximum is 33, or 50 with a
                      router. The default is that maximum if there is an analysis, and otherwise 25.
                    x-kubernetes-preserve-unknown-fields: true
                  deployment:
                    description: Deployment names the Deployment to manage, in the
                      same namespace. Required in a Canary.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'cannot be changed: delete this Canary and create another'
                      rule: self == oldSelf
                  drain:
                    description: |-
                      Drain is how long a canary or control pod keeps serving after it is told to stop. It applies if the container has no
                      preStop hook, or one that sleeps for a shorter time. The default is 5s.
                    maxLength: 66
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                    type: string
                  gateDeadline:
                    description: GateDeadline limits each wait for a person. After
                      it, the canary is rolled back. The default is 7d.
                    maxLength: 66
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                    type: string
                  groupMetadata:
                    description: |-
                      GroupMetadata is added to the Deployments and Services of the canary and the control, for clusters whose policies
                      require certain labels or annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                    type: object
                  jobs:
                    description: Jobs are what the phases can run.
                    items:
                      description: 'Job is something that phases run: a Kubernetes
                        Job, or a call to a webhook.'
                      properties:
                        body:
                          description: |-
                            Body has fields to add to the JSON that the webhook gets. A field with the same name as one of Haldane's replaces
                            it.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name is a DNS label, by which phases refer
                            to the job.
                          maxLength: 63
                          type: string
                        onFailure:
                          description: OnFailure is rollback, the default, or hold,
                            which waits for a person to retry or ignore the job.
                          enum:
                          - rollback
                          - hold
                          type: string
                        pod:
                          description: Pod is the spec of the Job's one pod, as in
                            a Deployment's template. It succeeds by exiting with 0.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        timeout:
                          description: Timeout is how long a run may take before it
                            counts as failed. The default is 10m.
                          maxLength: 66
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                          type: string
                        webhook:
                          description: Webhook is a URL that gets one POST, and succeeds
                            by answering 2xx. The daemon must be allowed to call it.
                          maxLength: 2048
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 30
                    type: array
                    x-kubernetes-list-type: atomic
                  keepFailedPod:
                    description: |-
                      KeepFailedPod is how long to keep one pod of a failed canary for debugging, outside all Services. At most 1d. By
                      default none is kept.
                    maxLength: 66
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                    type: string
                  manifestsOnly:
                    description: |-
                      ManifestsOnly makes each phase only apply its own manifests from a release. No canary or control runs, and no
                      traffic is moved.
                    type: boolean
                  mode:
                    description: |-
                      Mode is enforce, the default, or observe. An observed Deployment is never held: each of its
                      rolling updates is judged, and recorded with what Haldane would have done.
                    enum:
                    - enforce
                    - observe
                    type: string
                  overprovision:
                    description: |-
                      Overprovision runs the canary and control pods in addition to the Deployment's own. If false, they replace some of
                      its pods, within its maxSurge and maxUnavailable. The default is true.
                    type: boolean
                  percentages:
                    description: |-
                      Percentages lists the canary's share of the traffic in each phase, ascending and below 100, with up to two decimals.
                      The stable phase follows the last one. The default depends on the number of replicas.
                    items:
                      description: |-
                        Number is a value as its author wrote it: 0.2, or text with a unit, such as 20%. Decoding accepts anything, so that
                        validation can name the field and say how to fix it.
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 20
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  phases:
                    description: Phases lists the steps by name, instead of percentages.
                      The last is stable, at 100.
                    items:
                      description: Phase is one step of a rollout, with a name and
                        rules of its own.
                      properties:
                        analysis:
                          description: Analysis judges this phase, instead of the
                            Canary's templates and their arguments.
                          properties:
                            args:
                              additionalProperties:
                                type: string
                              description: Args sets the arguments of those templates.
                              maxProperties: 100
                              type: object
                            templates:
                              description: Templates are looked up in the same way
                                as the Canary's. With none, the phase has no analysis.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 10
                              type: array
                              x-kubernetes-list-type: set
                          type: object
                        gate:
                          description: |-
                            Gate is automatic, manual, or how long to wait, such as 30m. The default is automatic for a phase
                            with an analysis or a verify job, and manual for one with neither.
                          maxLength: 32
                          type: string
                        name:
                          description: Name is a DNS label. The last phase must be
                            named stable.
                          maxLength: 40
                          type: string
                        percent:
                          description: Percent is the canary's share of the traffic,
                            with up to two decimals. It is 100 in the last phase.
                          x-kubernetes-preserve-unknown-fields: true
                        postdeploy:
                          description: Postdeploy names jobs that run once the phase
                            has passed, before its gate.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        predeploy:
                          description: Predeploy names jobs that run before the phase's
                            pods are started.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        profiles:
                          description: Profiles names the overlays that `haldane release`
                            renders this phase with, after the stage's.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        verify:
                          description: Verify names jobs that run once the pods have
                            their traffic, at the same time as the analysis.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      - percent
                      type: object
                    maxItems: 21
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  pipeline:
                    description: |-
                      Pipeline lets an external pipeline run the canary and the control, instead of percentages and analysis. It requires
                      traffic.
                    properties:
                      annotationPrefix:
                        default: haldane.dev
                        description: AnnotationPrefix is the prefix of the groups'
                          annotations, PREFIX/canary-percent and PREFIX/canary-active.
                        maxLength: 253
                        type: string
                    type: object
                  podSelectorLabel:
                    description: |-
                      PodSelectorLabel is a label that the pods of all versions share. A Service's bridge also selects on it if the
                      Deployment's own selector would match another workload's pods. The default is app.
                    maxLength: 317
                    type: string
                  progressDeadline:
                    description: ProgressDeadline limits each wait for pods. The default
                      is the Deployment's progressDeadlineSeconds.
                    maxLength: 66
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                    type: string
                  requireApproval:
                    description: RequireApproval makes each new version wait for `haldane
                      advance` before any of its pods or jobs start.
                    type: boolean
                  schedule:
                    description: Schedule says when this Canary's rollouts may start
                      or advance. Every ClusterSchedule applies too.
                    properties:
                      freezes:
                        description: Freezes are times at which rollouts may not start
                          or advance, even in a window.
                        items:
                          description: Freeze is a span of dates.
                          properties:
                            from:
                              description: From is a date, such as 2026-12-21, or
                                a time, such as 2026-12-21T14:00.
                              maxLength: 40
                              type: string
                            reason:
                              description: Reason is shown while a rollout waits for
                                the freeze to end.
                              maxLength: 200
                              type: string
                            to:
                              description: To has the same format as From. A date
                                includes its whole day.
                              maxLength: 40
                              type: string
                          required:
                          - from
                          - to
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      timeZone:
                        description: TimeZone is an IANA name, such as Europe/Berlin.
                          The default is UTC.
                        maxLength: 64
                        type: string
                      windows:
                        description: Windows are the only times at which rollouts
                          may start or advance. With no windows, any time is allowed.
                        items:
                          description: Window is a recurring period of time.
                          properties:
                            duration:
                              description: Duration is the window's length in wall-clock
                                time, from 1m to 7d.
                              maxLength: 66
                              pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                              type: string
                            start:
                              description: Start is a cron expression of five fields,
                                such as 0 9 * * MON-THU.
                              maxLength: 200
                              type: string
                          required:
                          - duration
                          - start
                          type: object
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  service:
                    description: |-
                      Service names the Service in front of the Deployment. The default is the Service with the same name as the
                      Deployment, if there is one. A queue worker needs none.
                    maxLength: 63
                    type: string
                  traffic:
                    description: Traffic names a router. By default, pod counts split
                      the traffic.
                    properties:
                      alb:
                        description: ALB splits the traffic of Ingresses by the AWS
                          Load Balancer Controller's weighted forward action.
                        properties:
                          ingress:
                            maxLength: 253
                            type: string
                          ingresses:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      cookie:
                        description: Cookie sends the requests that have this cookie
                          to the canary, in the phase at 0%.
                        properties:
                          name:
                            maxLength: 128
                            minLength: 1
                            type: string
                          value:
                            maxLength: 256
                            minLength: 1
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      drainDelay:
                        description: |-
                          DrainDelay is how long the router may take to apply a change. After a pod's traffic is removed, Haldane waits this
                          long before it deletes the pod. The default is 15s.
                        maxLength: 66
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                        type: string
                      gatewayAPI:
                        description: GatewayAPI splits the traffic in HTTPRoutes and
                          GRPCRoutes.
                        properties:
                          grpcRoute:
                            maxLength: 253
                            type: string
                          grpcRoutes:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                          httpRoute:
                            maxLength: 253
                            type: string
                          httpRoutes:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      header:
                        description: Header sends the requests that have this header
                          to the canary, in the phase at 0%.
                        properties:
                          name:
                            maxLength: 128
                            minLength: 1
                            type: string
                          value:
                            maxLength: 256
                            minLength: 1
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      istio:
                        description: Istio splits the traffic in VirtualServices.
                        properties:
                          virtualService:
                            maxLength: 253
                            type: string
                          virtualServices:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      mirror:
                        description: |-
                          Mirror is the percentage of requests that are copied to the canary and to the control, in the phase at 0%. The
                          responses are discarded, but side effects, such as database writes, still happen.
                        x-kubernetes-preserve-unknown-fields: true
                      nginx:
                        description: Nginx splits the traffic of Ingresses by ingress-nginx's
                          canary annotations.
                        properties:
                          ingress:
                            maxLength: 253
                            type: string
                          ingresses:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      previewService:
                        description: |-
                          PreviewService names a Service of yours that selects only the canary while there is one. At other times it is as you
                          applied it.
                        maxLength: 63
                        type: string
                      stickyCookie:
                        description: |-
                          StickyCookie is the prefix of the name of a cookie that the router uses to keep each client with one group during a
                          phase.
                        maxLength: 128
                        type: string
                      switch:
                        description: |-
                          Switch enables blue/green. In the stable phase, all traffic moves at once to a canary of main's size, and moves back
                          once main is updated. It needs no router if the only phase before stable is at 0%.
                        type: boolean
                      traefik:
                        description: Traefik splits the traffic in weighted TraefikServices.
                        properties:
                          traefikService:
                            maxLength: 253
                            type: string
                          traefikServices:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      traefikV1:
                        description: TraefikV1 splits the traffic by the service-weights
                          annotation that Traefik 1.7 reads on Ingresses.
                        properties:
                          ingress:
                            maxLength: 253
                            type: string
                          ingresses:
                            description: Names lists routes.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'deployment cannot be set here: the selectors pick the
                    Deployments'
                  rule: '!has(self.deployment)'
              namespaceSelector:
                description: |-
                  NamespaceSelector selects namespaces by their labels. The default is all. A namespace whose name begins with kube-
                  can be selected only by its label kubernetes.io/metadata.name.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              selector:
                description: Selector selects Deployments in those namespaces by their
                  own labels, not by their pods' labels. The default is all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            default:
              observedGeneration: 0
            description: ClusterCanaryPolicyStatus counts the Deployments that a policy
              selects.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling, Stalled and Conflicting.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              conflicts:
                description: Conflicts counts those for which another policy sets
                  a field to a different value.
                format: int32
                type: integer
              exceptions:
                description: |-
                  Exceptions gives the reason for the first 20 Deployments that are skipped, in conflict, or only observed although
                  the policy's mode is enforce.
                items:
                  description: PolicyException is a Deployment to which a policy does
                    not apply as written.
                  properties:
                    deployment:
                      type: string
                    message:
                      type: string
                    namespace:
                      type: string
                    reason:
                      type: string
                  required:
                  - deployment
                  - message
                  - namespace
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              generated:
                description: Generated counts those whose Canary Haldane has created.
                format: int32
                type: integer
              handWritten:
                description: HandWritten counts those that have a Canary of their
                  own, which the policy fills in.
                format: int32
                type: integer
              mode:
                description: 'Mode is the one that the policy gives to its Canaries:
                  its own, or the default.'
                enum:
                - enforce
                - observe
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the policy that
                  this status is about.
                format: int64
                type: integer
              selected:
                description: Selected counts the Deployments that the selectors match.
                format: int32
                type: integer
              skipped:
                description: Skipped counts those that the policy does not apply to,
                  such as those that have opted out.
                format: int32
                type: integer
            type: object
          unchecked:
            description: |-
              Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
              object is not used to decide a release until it is applied again.
            type: boolean
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
