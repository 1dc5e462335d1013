# Rendered from deploy/chart by `make generate`. Name your image and your Prometheus, then apply it with --server-side.
---
# Source: haldane/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "haldane-system"
  labels: {pod-security.kubernetes.io/enforce: restricted}

---
# Source: haldane/templates/daemon.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: haldane
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: haldane}}

---
# Source: haldane/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: haldane
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: diffs.evidence.haldane.dev
spec:
  group: evidence.haldane.dev
  names:
    kind: Diff
    listKind: DiffList
    plural: diffs
    singular: diff
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Diff lists what the Rollout of the same name changes, including the values that the Rollout leaves out. It never has
          a Secret's values. The daemon writes it once, and it is deleted with its Rollout. Grant read access only to those
          who may read Deployments and ConfigMaps.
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
            description: DiffSpec holds the changes.
            properties:
              changes:
                description: Changes lists up to 100 changes. The Rollout lists only
                  the first of them.
                items:
                  description: Change is one field or key that differs.
                  properties:
                    after:
                      description: After is the new value. For a text with several
                        lines, it has the lines that were added.
                      type: string
                    before:
                      description: Before is the old value. For a text with several
                        lines, it has the lines that were removed.
                      type: string
                    field:
                      description: Field is a config key, or a path in which list
                        items are identified by name, as in containers[shop].image.
                      type: string
                    hidden:
                      description: Hidden says that the values may be secret. A Rollout
                        leaves those out.
                      type: boolean
                    object:
                      description: Object is a kind and a name, such as "ConfigMap
                        shop". It is empty for the pod template.
                      type: string
                    verb:
                      description: Verb is added, removed or changed.
                      type: string
                  required:
                  - verb
                  type: object
                type: array
            required:
            - changes
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: podlogs.evidence.haldane.dev
spec:
  group: evidence.haldane.dev
  names:
    kind: PodLog
    listKind: PodLogList
    plural: podlogs
    singular: podlog
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pod
      name: Pod
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodLog is the end of the log of a failed canary or job, with its exit code and events. The daemon writes it once,
          and it is deleted with its Rollout. Grant read access only to those who may read pod logs.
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
            description: PodLogSpec is what was seen of the pod when it failed.
            properties:
              containers:
                description: Containers lists the pod's containers, with the failed
                  ones first.
                items:
                  description: Container is one of a pod's containers.
                  properties:
                    exitCode:
                      description: ExitCode is from the container's last run that
                        ended.
                      format: int32
                      type: integer
                    init:
                      description: Init is set for an init container.
                      type: boolean
                    log:
                      description: Log has the last lines. For a container that was
                        restarted, they are from the run that ended.
                      items:
                        type: string
                      type: array
                    message:
                      description: Message is the kubelet's, or the container's termination
                        message.
                      type: string
                    name:
                      type: string
                    restarts:
                      format: int32
                      type: integer
                    state:
                      description: State is Ready, NotReady, or Kubernetes' reason,
                        such as Error, OOMKilled or ImagePullBackOff.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              events:
                description: Events are the pod's latest, oldest first.
                items:
                  description: Event is one of Kubernetes' events.
                  properties:
                    at:
                      format: date-time
                      type: string
                    count:
                      format: int32
                      type: integer
                    message:
                      type: string
                    reason:
                      type: string
                    warning:
                      description: Warning is true for an event of the type Warning.
                      type: boolean
                  required:
                  - message
                  - reason
                  type: object
                type: array
              missing:
                description: Missing says what could not be read, and why.
                items:
                  type: string
                type: array
              node:
                description: Node names the pod's node.
                type: string
              notKept:
                description: NotKept says why no pod was kept, though the Canary has
                  keepFailedPod.
                type: string
              pod:
                description: Pod names the pod. It is empty for a Job that never got
                  one.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: analysistemplates.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: AnalysisTemplate
    listKind: AnalysisTemplateList
    plural: analysistemplates
    singular: analysistemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.minDuration
      name: Min
      type: string
    - jsonPath: .spec.maxDuration
      name: Max
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .spec.judge
      name: Judge
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AnalysisTemplate says which metrics decide a canary, and how
          much worse each may get.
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
            description: 'AnalysisTemplateSpec is an analysis: its metrics and its
              timing.'
            properties:
              aliases:
                description: Other names under which an app may export a metric or
                  a label that the template's PromQL selectors name.
                items:
                  description: Alias gives one counter, histogram or label several
                    names. An app that exports two of them is read under the first.
                  properties:
                    also:
                      description: Its other names, in order of preference.
                      items:
                        maxLength: 256
                        type: string
                      maxItems: 20
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    label:
                      description: A label's name in the template.
                      maxLength: 256
                      type: string
                    metric:
                      description: A counter's or a histogram's name in the template.
                      maxLength: 256
                      type: string
                    values:
                      description: For a label, a regular expression. One of the other
                        names is used only where its value matches.
                      maxLength: 256
                      type: string
                  required:
                  - also
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of metric and label
                    rule: has(self.metric) != has(self.label)
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              args:
                description: |-
                  The arguments that a Canary, or another user of the template, can set. Write $(name) where the value belongs: in a
                  query, a number, a duration, a provider or a label.
                items:
                  description: Argument is a value that the user of a template fills
                    in.
                  properties:
                    default:
                      description: The value to use when none is set. An argument
                        without a default is required.
                      maxLength: 1024
                      type: string
                    description:
                      description: What the argument is for. It is shown in the error
                        when a required value is missing.
                      maxLength: 256
                      type: string
                    name:
                      description: 'The name by which $(name) refers to it: letters,
                        digits and _.'
                      maxLength: 63
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    type:
                      description: 'What its value must be: string (the default),
                        regex, name, matchers, number or duration.'
                      enum:
                      - string
                      - regex
                      - name
                      - matchers
                      - number
                      - duration
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              errorRates:
                description: How often the sequential judge may be wrong. Lower rates
                  need more evidence.
                properties:
                  badPromotion:
                    description: The chance of passing a canary that is beyond a tolerance,
                      such as 1%.
                    x-kubernetes-preserve-unknown-fields: true
                  falseRollback:
                    description: The chance of rolling back a healthy release, over
                      all its metrics and phases, such as 0.5%.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              ingestionDelay:
                description: |-
                  How long a sample takes to reach the metrics store. Each step is judged this long after it ends.
                  The default is one step, but at least 2s and at most 10s. Raise it for a store fed by remote write.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              judge:
                description: |-
                  Which judge decides. The default, sequential, stops as soon as it has enough evidence. With kayenta, Kayenta's rank
                  test decides.
                enum:
                - sequential
                - kayenta
                type: string
              kayenta:
                description: The score thresholds of the kayenta judge.
                properties:
                  marginal:
                    description: The lowest score that does not fail. The default
                      is 75.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  pass:
                    description: The lowest score that passes. The default is 95.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
              labels:
                description: The labels that identify which series belong to the canary,
                  the control and main.
                properties:
                  group:
                    description: Finds the groups by a label of the app's own, instead
                      of by the names of their pods.
                    properties:
                      canary:
                        description: Its value on the canary's series. The default
                          is canary.
                        maxLength: 128
                        type: string
                      control:
                        description: Its value on the control's series. The default
                          is control.
                        maxLength: 128
                        type: string
                      main:
                        description: Its value on main's series. The default is main.
                        maxLength: 128
                        type: string
                      name:
                        description: The label's name, such as group.
                        maxLength: 128
                        minLength: 1
                        type: string
                      regex:
                        description: Treats the three values as regular expressions,
                          which must match the label's whole value.
                        type: boolean
                    required:
                    - name
                    type: object
                  namespace:
                    description: The label that holds a pod's namespace. The default
                      is namespace. Set it to "" if there is none.
                    maxLength: 128
                    type: string
                  pod:
                    description: The label that holds a pod's name. The default is
                      pod.
                    maxLength: 128
                    type: string
                type: object
              maxDuration:
                description: How long an analysis may run without a pass or a fail
                  before it is inconclusive. The default is 30m.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              metricGroups:
                description: The weight of each group of metrics in the score from
                  0 to 100. By default all groups have the same weight.
                items:
                  description: MetricGroup gives the metrics that name it a weight
                    in the score.
                  properties:
                    name:
                      description: The name that metrics use in their group field.
                      maxLength: 63
                      minLength: 1
                      type: string
                    weight:
                      description: The group's weight, relative to the others.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                  required:
                  - name
                  - weight
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              metrics:
                description: The metrics that are compared between the canary and
                  the control.
                items:
                  description: Metric is one signal to compare, with how much worse
                    it may get.
                  properties:
                    advisory:
                      description: An advisory metric is reported, but never decides.
                      type: boolean
                    countsRequests:
                      description: |-
                        Whether the metric counts every request that the pods receive. If so, a count that is too low means that the canary
                        loses requests. The default depends on the name: true for http_requests_total, false for cache_lookups_total.
                      type: boolean
                    gauge:
                      description: Compares the value of any query.
                      properties:
                        direction:
                          description: 'Which way is worse: increase (the default),
                            decrease or either.'
                          enum:
                          - increase
                          - decrease
                          - either
                          type: string
                        query:
                          description: |-
                            Any PromQL expression over the pods' own series. Haldane adds each group's matchers and the
                            grouping by pod. Several series of one pod are averaged.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - query
                      type: object
                    group:
                      description: The group of metrics in which this one counts toward
                        the score.
                      maxLength: 63
                      type: string
                    histogram:
                      description: Compares a quantile, from a histogram's buckets.
                      properties:
                        quantile:
                          description: The quantile to compare, such as 0.95 or 95%.
                          x-kubernetes-preserve-unknown-fields: true
                        series:
                          description: A plain selector of the histogram, such as
                            http_request_duration_seconds{handler="/cart"}.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - quantile
                      - series
                      type: object
                    kayenta:
                      description: How the kayenta judge treats this metric.
                      properties:
                        critical:
                          description: A critical metric that fails makes the score
                            0.
                          type: boolean
                      type: object
                    language:
                      description: 'The language of this metric''s queries: promql
                        (the default), datadog, cloudwatch, kubernetes or json.'
                      enum:
                      - promql
                      - datadog
                      - cloudwatch
                      - kubernetes
                      - json
                      type: string
                    limit:
                      description: |-
                        A hard limit, such as 5%, 500ms or 1Gi. A canary that is beyond it fails if the control is within it. If every group
                        is beyond it, that is an incident, and the rollout waits. With no tolerance, only the limit decides.
                      x-kubernetes-preserve-unknown-fields: true
                    mean:
                      description: 'Compares a mean: a sum divided by a count, from
                        two counters, such as a summary''s.'
                      properties:
                        count:
                          description: Selects the number of those events, such as
                            job_duration_seconds_count.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        direction:
                          description: 'Which way is worse: increase (the default),
                            decrease or either.'
                          enum:
                          - increase
                          - decrease
                          - either
                          type: string
                        sum:
                          description: Selects the sum of the values, such as job_duration_seconds_sum.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - count
                      - sum
                      type: object
                    name:
                      description: The metric's name in reports, unique among the
                        templates of a Canary.
                      maxLength: 63
                      minLength: 1
                      type: string
                    provider:
                      description: |-
                        The name of the provider to query, as the admin configured it. If it is not set, the default provider is used. If
                        that reads another language, the only provider that reads this metric's language is used.
                      maxLength: 63
                      type: string
                    ratio:
                      description: Compares the share of bad events, or of good ones,
                        from two counters.
                      properties:
                        bad:
                          description: Selects the events whose share should not rise,
                            such as http_requests_total{code=~"5.."}.
                          maxLength: 4096
                          type: string
                        badMayBeAbsent:
                          description: |-
                            Allows bad to name a metric that the store has never seen, which then counts as no bad events. Without this, such a
                            metric counts as no data, so that a misspelled name cannot pass.
                          type: boolean
                        bursty:
                          description: |-
                            Set this if clients cause these events in bursts, such as the 404s of a scanner. A short burst then does not count
                            as the canary's fault.
                          type: boolean
                        good:
                          description: Selects the events whose share should not fall,
                            such as orders_total.
                          maxLength: 4096
                          type: string
                        total:
                          description: Selects all events, such as http_requests_total.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - total
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of bad and good
                        rule: has(self.bad) != has(self.good)
                    shared:
                      description: |-
                        A shared metric belongs to no pod, such as a queue's lag. Its query is run as written, and is checked only with its
                        limit.
                      type: boolean
                    strata:
                      description: |-
                        The labels that separate different kinds of request, so that only similar requests are compared. By default Haldane
                        finds the labels of the route and the zone. Write [none] to compare each group as a whole.
                      items:
                        maxLength: 256
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    tolerance:
                      description: |-
                        How much worse the canary may be: it may reach control * (1 + relative) + absolute or,
                        where lower is worse, fall to control * (1 - relative) - absolute.
                      properties:
                        absolute:
                          description: An amount in the metric's own unit, such as
                            0.2% for a ratio, 10ms or 50Mi.
                          x-kubernetes-preserve-unknown-fields: true
                        relative:
                          description: A share of the control's value, such as 20%
                            or 0.2.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of ratio, histogram, mean and gauge
                    rule: '[has(self.ratio), has(self.histogram), has(self.mean),
                      has(self.gauge)].exists_one(x, x)'
                maxItems: 50
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              minDuration:
                description: How long the canary is watched before it can pass. It
                  can fail at any time. The default is 5m.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              step:
                description: How often the judge checks the metrics, from 1s to 1h.
                  The default is the detected scrape interval.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              warmUp:
                description: How long each new pod may be slow. During that time,
                  only crashes and very large increases in errors count.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
            required:
            - metrics
            type: object
            x-kubernetes-validations:
            - message: 'at least one metric must decide: remove advisory from one'
              rule: self.metrics.exists(m, !has(m.advisory) || !m.advisory)
          status:
            description: AnalysisTemplateStatus says whether the template can be used.
            properties:
              conditions:
                description: Ready is true if the template is valid. If it is not,
                  the message names the field and says how to fix it.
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
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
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
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: canaries.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: Canary
    listKind: CanaryList
    plural: canaries
    singular: canary
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.deployment
      name: Deployment
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.changes
      name: Changes
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.warning.reason
      name: Warning
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Canary is the policy for one Deployment: each new version is held back, tried as a canary, and
          promoted or rolled back.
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
            description: CanarySpec says how a Deployment's new versions are tried.
              A ClusterCanaryPolicy may fill in what it leaves out.
            properties:
              allowRecreate:
                description: |-
                  AllowRecreate accepts a Deployment with the Recreate strategy. Set it only if several of the
                  app's pods, of two versions, can run at once.
                type: boolean
              analysis:
                description: Analysis decides each phase. Without it, each phase waits
                  for `haldane advance`.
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
                    description: HoldDeadline is how long after maxDuration an inconclusive
                      canary is rolled back. The default is 1d.
                    maxLength: 66
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                    type: string
                  minRequests:
                    description: 'MinRequests is how many requests the canary must
                      serve for onInconclusive: advance. The default is 100.'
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
                description: Deployment names the Deployment to manage, in the same
                  namespace. Required in a Canary.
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
                description: GateDeadline limits each wait for a person. After it,
                  the canary is rolled back. The default is 7d.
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
                  description: 'Job is something that phases run: a Kubernetes Job,
                    or a call to a webhook.'
                  properties:
                    body:
                      description: |-
                        Body has fields to add to the JSON that the webhook gets. A field with the same name as one of Haldane's replaces
                        it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Name is a DNS label, by which phases refer to the
                        job.
                      maxLength: 63
                      type: string
                    onFailure:
                      description: OnFailure is rollback, the default, or hold, which
                        waits for a person to retry or ignore the job.
                      enum:
                      - rollback
                      - hold
                      type: string
                    pod:
                      description: Pod is the spec of the Job's one pod, as in a Deployment's
                        template. It succeeds by exiting with 0.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    timeout:
                      description: Timeout is how long a run may take before it counts
                        as failed. The default is 10m.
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
                  description: Phase is one step of a rollout, with a name and rules
                    of its own.
                  properties:
                    analysis:
                      description: Analysis judges this phase, instead of the Canary's
                        templates and their arguments.
                      properties:
                        args:
                          additionalProperties:
                            type: string
                          description: Args sets the arguments of those templates.
                          maxProperties: 100
                          type: object
                        templates:
                          description: Templates are looked up in the same way as
                            the Canary's. With none, the phase has no analysis.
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
                      description: Name is a DNS label. The last phase must be named
                        stable.
                      maxLength: 40
                      type: string
                    percent:
                      description: Percent is the canary's share of the traffic, with
                        up to two decimals. It is 100 in the last phase.
                      x-kubernetes-preserve-unknown-fields: true
                    postdeploy:
                      description: Postdeploy names jobs that run once the phase has
                        passed, before its gate.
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
                      description: Verify names jobs that run once the pods have their
                        traffic, at the same time as the analysis.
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
                    description: AnnotationPrefix is the prefix of the groups' annotations,
                      PREFIX/canary-percent and PREFIX/canary-active.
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
                description: Schedule says when this Canary's rollouts may start or
                  advance. Every ClusterSchedule applies too.
                properties:
                  freezes:
                    description: Freezes are times at which rollouts may not start
                      or advance, even in a window.
                    items:
                      description: Freeze is a span of dates.
                      properties:
                        from:
                          description: From is a date, such as 2026-12-21, or a time,
                            such as 2026-12-21T14:00.
                          maxLength: 40
                          type: string
                        reason:
                          description: Reason is shown while a rollout waits for the
                            freeze to end.
                          maxLength: 200
                          type: string
                        to:
                          description: To has the same format as From. A date includes
                            its whole day.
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
                    description: Windows are the only times at which rollouts may
                      start or advance. With no windows, any time is allowed.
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
                    description: ALB splits the traffic of Ingresses by the AWS Load
                      Balancer Controller's weighted forward action.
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
                    description: Cookie sends the requests that have this cookie to
                      the canary, in the phase at 0%.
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
                    description: GatewayAPI splits the traffic in HTTPRoutes and GRPCRoutes.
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
                    description: Header sends the requests that have this header to
                      the canary, in the phase at 0%.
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
            - fieldPath: .deployment
              message: name the Deployment to manage
              reason: FieldValueRequired
              rule: has(self.deployment)
          status:
            default:
              observedGeneration: 0
            description: The default keeps Helm and Flux waiting for a new Canary's
              first status.
            properties:
              approved:
                description: Approved is the revision that main may run.
                type: string
              auto:
                description: Auto is what the template auto has found, and is set
                  where the analysis names that template.
                properties:
                  message:
                    type: string
                  reason:
                    type: string
                  templates:
                    description: Templates are the built-in templates that fit the
                      app's metrics. With none, there is nothing to judge.
                    items:
                      description: ChosenTemplate is a built-in template, fitted to
                        an app.
                      properties:
                        args:
                          additionalProperties:
                            type: string
                          description: Args are the arguments that fit it to the app's
                            series.
                          type: object
                        compares:
                          description: Compares says what it judges, for people.
                          type: string
                        name:
                          description: Name is that of the built-in template.
                          type: string
                        noLatency:
                          description: NoLatency says that the template's latency
                            metric is left out, because the app has none.
                          type: boolean
                      required:
                      - compares
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - message
                - reason
                type: object
              bridges:
                description: Bridges lists each Service that Haldane has changed,
                  with how it differs from what was applied, and why.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              changes:
                description: Changes says in one line what the rollout changes, while
                  it runs or its revision stays held.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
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
              defaultPercentages:
                description: |-
                  DefaultPercentages are chosen from the Deployment's size. They are set if neither the Canary nor a policy sets
                  percentages.
                items:
                  description: |-
                    Number is a value as its author wrote it: 0.2, or text with a unit, such as 20%. Decoding accepts anything, so that
                    validation can name the field and say how to fix it.
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              incoming:
                description: Incoming lists the writes that the admission webhook
                  has accepted, and that this status does not reflect yet.
                items:
                  description: IncomingWrite is a write, to the Deployment or to its
                    config, that may start a rollout.
                  properties:
                    admitted:
                      description: Admitted is when the write was accepted.
                      format: date-time
                      type: string
                    kind:
                      description: Kind is Deployment, ConfigMap, Secret or ServiceAccount.
                      type: string
                    name:
                      description: Name is that of the object.
                      type: string
                    replaces:
                      description: Replaces is the resource version that the object
                        had before, and is empty for one that is created.
                      type: string
                    waiting:
                      description: Waiting says that the admission webhook is delaying
                        this config change until main's new pods use a copy.
                      type: boolean
                  required:
                  - admitted
                  - kind
                  - name
                  - replaces
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lacks:
                description: |-
                  Lacks lists what the app still needs before Haldane can fully judge and enforce its releases, and how to fix each
                  item.
                items:
                  description: Cause is a stable reason for programs, and a message
                    for people.
                  properties:
                    message:
                      type: string
                    reason:
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Message is the cause of the state, for people.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the Canary that
                  this status is about.
                format: int64
                type: integer
              observedTemplate:
                description: ObservedTemplate is the hash of the Deployment's pod
                  template that this status is about.
                type: string
              phase:
                description: Phase is the phase that is running, or that was rolled
                  back.
                type: string
              pipeline:
                description: Pipeline is set where a pipeline runs the groups.
                properties:
                  achieved:
                    description: Achieved is the canary's expected share, which is
                      higher where main's Service selects its pods too. It is not
                      measured.
                    x-kubernetes-preserve-unknown-fields: true
                  control:
                    description: Control says that the control has the same weight.
                    type: boolean
                  observedGroups:
                    description: ObservedGroups is a hash of the groups' identities,
                      percentages and pod templates that this status is about.
                    type: string
                  percent:
                    description: Percent is the canary's weight in the routes.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - achieved
                - observedGroups
                - percent
                type: object
              policy:
                description: Policy is set while a ClusterCanaryPolicy applies to
                  the Deployment.
                properties:
                  conflicts:
                    description: Conflicts lists the fields that two policies set
                      to different values.
                    items:
                      description: PolicyConflict is a field about which two policies
                        disagree. The older policy's value is used.
                      properties:
                        field:
                          type: string
                        ignored:
                          description: Ignored names the policy whose value does not.
                          type: string
                        used:
                          description: Used names the policy whose value applies.
                          type: string
                      required:
                      - field
                      - ignored
                      - used
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  fields:
                    additionalProperties:
                      type: string
                    description: 'Fields says where the value of each field that is
                      set comes from: Canary, ClusterCanaryPolicy/NAME, or default.'
                    type: object
                  generated:
                    description: Generated says that Haldane created the Canary, and
                      deletes it once no policy selects the Deployment.
                    type: boolean
                  inherited:
                    description: Inherited has the values that apply in addition to
                      the Canary's spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  names:
                    description: Names lists the policies that select the Deployment,
                      oldest first.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  observedBecause:
                    description: |-
                      ObservedBecause is the reason, from lacks, why the Deployment is only observed although its policy's mode is
                      enforce.
                    type: string
                  pending:
                    description: |-
                      Pending says that the policies have changed since the running rollout began. The change applies from the next
                      rollout.
                    type: boolean
                  unused:
                    description: Unused lists the policies' fields that cannot be
                      combined with this Canary's own.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - names
                type: object
              reason:
                description: Reason is the cause of the state, for programs.
                type: string
              revision:
                description: Revision is the revision that the Deployment asks for.
                type: string
              rollout:
                description: Rollout names the latest attempt.
                type: string
              scheduleClosed:
                description: ScheduleClosed says which window or freeze keeps the
                  running rollout from being promoted now.
                type: string
              state:
                description: State is Stable, Progressing, RolledBack, Stalled, Blocked,
                  Bypassed or Observing.
                type: string
              undoTo:
                description: UndoTo is the revision that an undo would restore. It
                  is empty if an undo would be refused.
                type: string
              warning:
                description: |-
                  Warning says what is wrong with an app that is Stable. Its reason is RolledBack if the last release was rolled back
                  and is no longer held, WouldRollBack if it failed while it was only observed, or MainNotReady if no pod is available.
                properties:
                  message:
                    type: string
                  reason:
                    type: string
                required:
                - message
                - reason
                type: object
            type: object
          unchecked:
            description: |-
              Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
              object is not used to decide a release until it is applied again.
            type: boolean
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.deployment
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: clusteranalysistemplates.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: ClusterAnalysisTemplate
    listKind: ClusterAnalysisTemplateList
    plural: clusteranalysistemplates
    singular: clusteranalysistemplate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.minDuration
      name: Min
      type: string
    - jsonPath: .spec.maxDuration
      name: Max
      type: string
    - jsonPath: .spec.judge
      name: Judge
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterAnalysisTemplate is an AnalysisTemplate for all namespaces. An AnalysisTemplate with the same name takes
          precedence in its own namespace.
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
            description: 'AnalysisTemplateSpec is an analysis: its metrics and its
              timing.'
            properties:
              aliases:
                description: Other names under which an app may export a metric or
                  a label that the template's PromQL selectors name.
                items:
                  description: Alias gives one counter, histogram or label several
                    names. An app that exports two of them is read under the first.
                  properties:
                    also:
                      description: Its other names, in order of preference.
                      items:
                        maxLength: 256
                        type: string
                      maxItems: 20
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    label:
                      description: A label's name in the template.
                      maxLength: 256
                      type: string
                    metric:
                      description: A counter's or a histogram's name in the template.
                      maxLength: 256
                      type: string
                    values:
                      description: For a label, a regular expression. One of the other
                        names is used only where its value matches.
                      maxLength: 256
                      type: string
                  required:
                  - also
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of metric and label
                    rule: has(self.metric) != has(self.label)
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              args:
                description: |-
                  The arguments that a Canary, or another user of the template, can set. Write $(name) where the value belongs: in a
                  query, a number, a duration, a provider or a label.
                items:
                  description: Argument is a value that the user of a template fills
                    in.
                  properties:
                    default:
                      description: The value to use when none is set. An argument
                        without a default is required.
                      maxLength: 1024
                      type: string
                    description:
                      description: What the argument is for. It is shown in the error
                        when a required value is missing.
                      maxLength: 256
                      type: string
                    name:
                      description: 'The name by which $(name) refers to it: letters,
                        digits and _.'
                      maxLength: 63
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    type:
                      description: 'What its value must be: string (the default),
                        regex, name, matchers, number or duration.'
                      enum:
                      - string
                      - regex
                      - name
                      - matchers
                      - number
                      - duration
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              errorRates:
                description: How often the sequential judge may be wrong. Lower rates
                  need more evidence.
                properties:
                  badPromotion:
                    description: The chance of passing a canary that is beyond a tolerance,
                      such as 1%.
                    x-kubernetes-preserve-unknown-fields: true
                  falseRollback:
                    description: The chance of rolling back a healthy release, over
                      all its metrics and phases, such as 0.5%.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              ingestionDelay:
                description: |-
                  How long a sample takes to reach the metrics store. Each step is judged this long after it ends.
                  The default is one step, but at least 2s and at most 10s. Raise it for a store fed by remote write.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              judge:
                description: |-
                  Which judge decides. The default, sequential, stops as soon as it has enough evidence. With kayenta, Kayenta's rank
                  test decides.
                enum:
                - sequential
                - kayenta
                type: string
              kayenta:
                description: The score thresholds of the kayenta judge.
                properties:
                  marginal:
                    description: The lowest score that does not fail. The default
                      is 75.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  pass:
                    description: The lowest score that passes. The default is 95.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
              labels:
                description: The labels that identify which series belong to the canary,
                  the control and main.
                properties:
                  group:
                    description: Finds the groups by a label of the app's own, instead
                      of by the names of their pods.
                    properties:
                      canary:
                        description: Its value on the canary's series. The default
                          is canary.
                        maxLength: 128
                        type: string
                      control:
                        description: Its value on the control's series. The default
                          is control.
                        maxLength: 128
                        type: string
                      main:
                        description: Its value on main's series. The default is main.
                        maxLength: 128
                        type: string
                      name:
                        description: The label's name, such as group.
                        maxLength: 128
                        minLength: 1
                        type: string
                      regex:
                        description: Treats the three values as regular expressions,
                          which must match the label's whole value.
                        type: boolean
                    required:
                    - name
                    type: object
                  namespace:
                    description: The label that holds a pod's namespace. The default
                      is namespace. Set it to "" if there is none.
                    maxLength: 128
                    type: string
                  pod:
                    description: The label that holds a pod's name. The default is
                      pod.
                    maxLength: 128
                    type: string
                type: object
              maxDuration:
                description: How long an analysis may run without a pass or a fail
                  before it is inconclusive. The default is 30m.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              metricGroups:
                description: The weight of each group of metrics in the score from
                  0 to 100. By default all groups have the same weight.
                items:
                  description: MetricGroup gives the metrics that name it a weight
                    in the score.
                  properties:
                    name:
                      description: The name that metrics use in their group field.
                      maxLength: 63
                      minLength: 1
                      type: string
                    weight:
                      description: The group's weight, relative to the others.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                  required:
                  - name
                  - weight
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              metrics:
                description: The metrics that are compared between the canary and
                  the control.
                items:
                  description: Metric is one signal to compare, with how much worse
                    it may get.
                  properties:
                    advisory:
                      description: An advisory metric is reported, but never decides.
                      type: boolean
                    countsRequests:
                      description: |-
                        Whether the metric counts every request that the pods receive. If so, a count that is too low means that the canary
                        loses requests. The default depends on the name: true for http_requests_total, false for cache_lookups_total.
                      type: boolean
                    gauge:
                      description: Compares the value of any query.
                      properties:
                        direction:
                          description: 'Which way is worse: increase (the default),
                            decrease or either.'
                          enum:
                          - increase
                          - decrease
                          - either
                          type: string
                        query:
                          description: |-
                            Any PromQL expression over the pods' own series. Haldane adds each group's matchers and the
                            grouping by pod. Several series of one pod are averaged.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - query
                      type: object
                    group:
                      description: The group of metrics in which this one counts toward
                        the score.
                      maxLength: 63
                      type: string
                    histogram:
                      description: Compares a quantile, from a histogram's buckets.
                      properties:
                        quantile:
                          description: The quantile to compare, such as 0.95 or 95%.
                          x-kubernetes-preserve-unknown-fields: true
                        series:
                          description: A plain selector of the histogram, such as
                            http_request_duration_seconds{handler="/cart"}.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - quantile
                      - series
                      type: object
                    kayenta:
                      description: How the kayenta judge treats this metric.
                      properties:
                        critical:
                          description: A critical metric that fails makes the score
                            0.
                          type: boolean
                      type: object
                    language:
                      description: 'The language of this metric''s queries: promql
                        (the default), datadog, cloudwatch, kubernetes or json.'
                      enum:
                      - promql
                      - datadog
                      - cloudwatch
                      - kubernetes
                      - json
                      type: string
                    limit:
                      description: |-
                        A hard limit, such as 5%, 500ms or 1Gi. A canary that is beyond it fails if the control is within it. If every group
                        is beyond it, that is an incident, and the rollout waits. With no tolerance, only the limit decides.
                      x-kubernetes-preserve-unknown-fields: true
                    mean:
                      description: 'Compares a mean: a sum divided by a count, from
                        two counters, such as a summary''s.'
                      properties:
                        count:
                          description: Selects the number of those events, such as
                            job_duration_seconds_count.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        direction:
                          description: 'Which way is worse: increase (the default),
                            decrease or either.'
                          enum:
                          - increase
                          - decrease
                          - either
                          type: string
                        sum:
                          description: Selects the sum of the values, such as job_duration_seconds_sum.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - count
                      - sum
                      type: object
                    name:
                      description: The metric's name in reports, unique among the
                        templates of a Canary.
                      maxLength: 63
                      minLength: 1
                      type: string
                    provider:
                      description: |-
                        The name of the provider to query, as the admin configured it. If it is not set, the default provider is used. If
                        that reads another language, the only provider that reads this metric's language is used.
                      maxLength: 63
                      type: string
                    ratio:
                      description: Compares the share of bad events, or of good ones,
                        from two counters.
                      properties:
                        bad:
                          description: Selects the events whose share should not rise,
                            such as http_requests_total{code=~"5.."}.
                          maxLength: 4096
                          type: string
                        badMayBeAbsent:
                          description: |-
                            Allows bad to name a metric that the store has never seen, which then counts as no bad events. Without this, such a
                            metric counts as no data, so that a misspelled name cannot pass.
                          type: boolean
                        bursty:
                          description: |-
                            Set this if clients cause these events in bursts, such as the 404s of a scanner. A short burst then does not count
                            as the canary's fault.
                          type: boolean
                        good:
                          description: Selects the events whose share should not fall,
                            such as orders_total.
                          maxLength: 4096
                          type: string
                        total:
                          description: Selects all events, such as http_requests_total.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - total
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of bad and good
                        rule: has(self.bad) != has(self.good)
                    shared:
                      description: |-
                        A shared metric belongs to no pod, such as a queue's lag. Its query is run as written, and is checked only with its
                        limit.
                      type: boolean
                    strata:
                      description: |-
                        The labels that separate different kinds of request, so that only similar requests are compared. By default Haldane
                        finds the labels of the route and the zone. Write [none] to compare each group as a whole.
                      items:
                        maxLength: 256
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    tolerance:
                      description: |-
                        How much worse the canary may be: it may reach control * (1 + relative) + absolute or,
                        where lower is worse, fall to control * (1 - relative) - absolute.
                      properties:
                        absolute:
                          description: An amount in the metric's own unit, such as
                            0.2% for a ratio, 10ms or 50Mi.
                          x-kubernetes-preserve-unknown-fields: true
                        relative:
                          description: A share of the control's value, such as 20%
                            or 0.2.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of ratio, histogram, mean and gauge
                    rule: '[has(self.ratio), has(self.histogram), has(self.mean),
                      has(self.gauge)].exists_one(x, x)'
                maxItems: 50
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              minDuration:
                description: How long the canary is watched before it can pass. It
                  can fail at any time. The default is 5m.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              step:
                description: How often the judge checks the metrics, from 1s to 1h.
                  The default is the detected scrape interval.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              warmUp:
                description: How long each new pod may be slow. During that time,
                  only crashes and very large increases in errors count.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
            required:
            - metrics
            type: object
            x-kubernetes-validations:
            - message: 'at least one metric must decide: remove advisory from one'
              rule: self.metrics.exists(m, !has(m.advisory) || !m.advisory)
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
    subresources: {}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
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
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: clusterschedules.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: ClusterSchedule
    listKind: ClusterScheduleList
    plural: clusterschedules
    singular: clusterschedule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.timeZone
      name: Zone
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterSchedule says when the rollouts of every Canary in the
          cluster may start or advance. All schedules must agree.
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
            description: Schedule says when rollouts may start or advance. It never
              delays a rollback.
            properties:
              freezes:
                description: Freezes are times at which rollouts may not start or
                  advance, even in a window.
                items:
                  description: Freeze is a span of dates.
                  properties:
                    from:
                      description: From is a date, such as 2026-12-21, or a time,
                        such as 2026-12-21T14:00.
                      maxLength: 40
                      type: string
                    reason:
                      description: Reason is shown while a rollout waits for the freeze
                        to end.
                      maxLength: 200
                      type: string
                    to:
                      description: To has the same format as From. A date includes
                        its whole day.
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
                description: TimeZone is an IANA name, such as Europe/Berlin. The
                  default is UTC.
                maxLength: 64
                type: string
              windows:
                description: Windows are the only times at which rollouts may start
                  or advance. With no windows, any time is allowed.
                items:
                  description: Window is a recurring period of time.
                  properties:
                    duration:
                      description: Duration is the window's length in wall-clock time,
                        from 1m to 7d.
                      maxLength: 66
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                      type: string
                    start:
                      description: Start is a cron expression of five fields, such
                        as 0 9 * * MON-THU.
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
    subresources: {}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: commands.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: Command
    listKind: CommandList
    plural: commands
    singular: command
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.canary
      name: Canary
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.requestedBy
      name: By
      type: string
    - jsonPath: .status.outcome
      name: Outcome
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Command is one request to a Canary, such as advance or abort. It takes effect once, and needs the
          RBAC verb of the same name on that Canary.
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
            description: CommandSpec says what is asked, of what, and by whom.
            properties:
              action:
                description: Action is what to do.
                enum:
                - advance
                - promote
                - pause
                - resume
                - abort
                - retry
                - undo
                - restart
                - override
                - retry-job
                - ignore-job
                - terminate-job
                type: string
              canary:
                description: Canary names the Canary, in the same namespace.
                maxLength: 253
                minLength: 1
                type: string
              job:
                description: Job is the one that a command on jobs is meant for. The
                  default is the one that the rollout waits for.
                maxLength: 63
                type: string
              phase:
                description: Phase is the phase that an advance, or a command on jobs,
                  is meant for. The default is the current phase.
                maxLength: 63
                type: string
              reason:
                description: Reason is kept with the rollout's record.
                maxLength: 512
                type: string
              requestedBy:
                description: |-
                  RequestedBy is set by the admission webhook. A Command that is created with both this and rollout already set is
                  refused as a copy.
                maxLength: 1024
                type: string
              revision:
                description: |-
                  Revision is the revision that an undo restores. The default is the approved revision while another is held, and
                  otherwise the previous stable revision.
                maxLength: 32
                type: string
              rollout:
                description: |-
                  Rollout is the attempt that the command is meant for. The command is refused during any other attempt. The default
                  is the latest.
                maxLength: 253
                type: string
            required:
            - action
            - canary
            type: object
            x-kubernetes-validations:
            - message: 'cannot be changed: create another Command'
              rule: self == oldSelf
          status:
            description: CommandStatus is the result of a Command.
            properties:
              message:
                description: Message says what was done, or why not.
                type: string
              outcome:
                description: Outcome is Applied or Refused, and empty until the daemon
                  has answered.
                type: string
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
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: releases.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: Release
    listKind: ReleaseList
    plural: releases
    singular: release
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Release
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .spec.requestedBy
      name: By
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Release is a set of manifests that `haldane release` has rendered for one Deployment. The daemon
          tries them as a canary, and applies them in the stable phase.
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
            description: ReleaseSpec is what was rendered. It cannot be changed, and
              contains no Secret or ConfigMap data.
            properties:
              deployment:
                description: Deployment names the Deployment, in the same namespace.
                maxLength: 253
                type: string
              images:
                additionalProperties:
                  type: string
                description: Images are those that were put into the manifests, by
                  the names that they replaced.
                maxProperties: 100
                type: object
              name:
                description: Name is what people call the release.
                maxLength: 63
                type: string
              renders:
                description: Renders holds the manifests. The last is for stable,
                  and for any phase that no other names.
                items:
                  description: Render is the manifests under one list of profiles.
                  properties:
                    config:
                      description: Config lists the ConfigMaps and Secrets.
                      items:
                        description: ConfigCopy is a ConfigMap or a Secret, whose
                          new data waits in a copy.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are set on the original.
                            type: object
                          copy:
                            description: Copy is the copy's name.
                            type: string
                          immutable:
                            description: Immutable is set on the original.
                            type: boolean
                          kind:
                            description: Kind is ConfigMap or Secret.
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are set on the original.
                            type: object
                          name:
                            description: Name is the original's.
                            type: string
                        required:
                        - copy
                        - kind
                        - name
                        type: object
                      maxItems: 100
                      type: array
                    deployment:
                      description: |-
                        Deployment is the app's Deployment, with the API server's defaults in its template. It can be missing only for a
                        phase under manifestsOnly.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    objects:
                      description: Objects lists the other manifests.
                      items:
                        description: ReleaseObject is a manifest of any other kind,
                          in the Release's namespace.
                        properties:
                          manifest:
                            description: Manifest is applied with server-side apply.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          resource:
                            description: Resource is the kind's plural name in the
                              API.
                            type: string
                        required:
                        - manifest
                        - resource
                        type: object
                      maxItems: 200
                      type: array
                    phases:
                      description: Phases names the phases that use these manifests.
                      items:
                        type: string
                      type: array
                  type: object
                maxItems: 21
                minItems: 1
                type: array
              requestedBy:
                description: RequestedBy is set by the admission webhook. A Release
                  that is created with it already set is refused as a copy.
                maxLength: 1024
                type: string
              sequence:
                description: Sequence counts the Deployment's releases from 1. The
                  highest supersedes the rest.
                format: int32
                minimum: 1
                type: integer
              stage:
                description: Stage is set for a release of a delivery pipeline.
                properties:
                  approved:
                    description: Approved says that requestedBy has approved the release
                      for this target, with the RBAC verb approve on releases.
                    type: boolean
                  digests:
                    additionalProperties:
                      type: string
                    description: Digests has a digest of what was rendered for each
                      target, so that a promotion delivers the same release.
                    type: object
                  pipeline:
                    description: Pipeline names the DeliveryPipeline.
                    type: string
                  target:
                    description: Target names the Target that this cluster and namespace
                      stand for.
                    type: string
                required:
                - digests
                - pipeline
                - target
                type: object
            required:
            - deployment
            - name
            - renders
            - sequence
            type: object
          status:
            description: ReleaseStatus is how the release is going, or went.
            properties:
              applied:
                description: Applied names the last phase whose manifests have been
                  applied, except for the app's Service and routes.
                type: string
              changes:
                description: Changes lists what a rollback would restore.
                items:
                  description: ReleaseChange is an object that a release has written.
                  properties:
                    apiVersion:
                      type: string
                    backup:
                      description: Backup is the UID of the Secret that holds the
                        object as it was, and is empty where there was none.
                      type: string
                    name:
                      type: string
                    resource:
                      type: string
                  required:
                  - apiVersion
                  - name
                  - resource
                  type: object
                type: array
              cleared:
                description: Cleared says that the copies have been deleted.
                type: boolean
              exposed:
                description: Exposed says that the app's Service and routes have been
                  applied too.
                type: boolean
              found:
                additionalProperties:
                  type: string
                description: Found has a salted digest of each original ConfigMap
                  and Secret as the release began, by kind and name.
                type: object
              message:
                description: Message is the cause of the state, for people.
                type: string
              phase:
                description: Phase is the current phase, or the last one reached.
                type: string
              reason:
                description: Reason is the cause of the state, for programs.
                type: string
              rollout:
                description: Rollout names the attempt.
                type: string
              state:
                description: State is Running, and in the end Promoted, RolledBack
                  or Superseded.
                type: string
            type: object
          unchecked:
            description: |-
              Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
              object is not used to decide a release until it is applied again.
            type: boolean
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.deployment
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: haldane/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: rollouts.haldane.dev
spec:
  group: haldane.dev
  names:
    categories:
    - haldane
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.revision
      name: Revision
      type: string
    - jsonPath: .spec.trigger
      name: Trigger
      type: string
    - jsonPath: .status.stage
      name: Stage
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.wait.reason
      name: Waiting
      type: string
    - jsonPath: .status.result.reason
      name: Result
      type: string
    - jsonPath: .spec.images[*]
      name: Images
      priority: 1
      type: string
    - jsonPath: .spec.configMaps
      name: ConfigMaps
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rollout is the record of one attempt to roll out one revision.
          Only the daemon writes it, spec and status at once.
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
            description: RolloutSpec is what was known when the attempt began.
            properties:
              attempt:
                description: Attempt counts the Deployment's rollouts from 1.
                format: int32
                minimum: 1
                type: integer
              changes:
                description: Changes lists how the revision differs from the previous
                  one, without the values that may be secret.
                items:
                  description: Change is one field or key that differs.
                  properties:
                    after:
                      description: After is the new value. For a text with several
                        lines, it has the lines that were added.
                      type: string
                    before:
                      description: Before is the old value. For a text with several
                        lines, it has the lines that were removed.
                      type: string
                    field:
                      description: Field is a config key, or a path in which list
                        items are identified by name, as in containers[shop].image.
                      type: string
                    hidden:
                      description: Hidden says that the values may be secret. A Rollout
                        leaves those out.
                      type: boolean
                    object:
                      description: Object is a kind and a name, such as "ConfigMap
                        shop". It is empty for the pod template.
                      type: string
                    verb:
                      description: Verb is added, removed or changed.
                      type: string
                  required:
                  - verb
                  type: object
                type: array
              configMaps:
                description: ConfigMaps names the ConfigMaps whose content the revision
                  changes.
                items:
                  type: string
                type: array
              deployment:
                description: Deployment names the Deployment, in the same namespace.
                type: string
              essence:
                description: Essence is the same hash without the annotations that
                  only restart pods.
                type: string
              fingerprint:
                description: Fingerprint covers the phases and the analysis. When
                  it changes, the revision starts again.
                type: string
              images:
                description: Images are the revision's container images.
                items:
                  type: string
                type: array
              moreChanges:
                description: MoreChanges counts those that did not fit into the list.
                format: int32
                type: integer
              previous:
                description: Previous is the revision that was approved.
                type: string
              release:
                description: Release names the Release that brought the revision,
                  if one did.
                type: string
              revision:
                description: Revision is the hash of the pod template. Where a ConfigMap
                  has changed, a hyphen and a hash of that follow.
                type: string
              templates:
                description: Templates are copies of the AnalysisTemplates that judge
                  this attempt.
                items:
                  description: TemplateCopy is an AnalysisTemplate as it was when
                    it was copied.
                  properties:
                    analysis:
                      description: Analysis matches rules.analysis in the phases that
                        this template judges.
                      type: string
                    confined:
                      description: Confined says that it reads only the series of
                        the Rollout's namespace. One that an admin wrote may read
                        others.
                      type: boolean
                    name:
                      type: string
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - spec
                  type: object
                type: array
              trigger:
                description: |-
                  Trigger is NewRevision or Retry for a canary; FirstDeployment, Reapplied, Restart, Return or
                  Hotfix for a revision that goes straight to stable.
                type: string
            required:
            - attempt
            - deployment
            - essence
            - revision
            - trigger
            type: object
          status:
            description: RolloutStatus is how the attempt is going, or went.
            properties:
              approvedBy:
                description: ApprovedBy names who let the rollout start, where the
                  Canary has requireApproval.
                type: string
              borrowing:
                description: Borrowing says that there was no room for the canary
                  in addition to main, so it replaces some of main's pods.
                type: boolean
              canaryLimit:
                description: CanaryLimit is how many canary pods the cluster had room
                  for, if it did not have room for all.
                format: int32
                type: integer
              commands:
                description: Commands are the latest commands of this attempt.
                items:
                  description: Receipt is the record of one Command.
                  properties:
                    action:
                      type: string
                    at:
                      format: date-time
                      type: string
                    message:
                      type: string
                    outcome:
                      type: string
                    reason:
                      type: string
                    requestedBy:
                      type: string
                    uid:
                      type: string
                  required:
                  - action
                  - at
                  - message
                  - outcome
                  - requestedBy
                  - uid
                  type: object
                type: array
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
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
              controlDropped:
                description: ControlDropped says that the control could not run, so
                  the canary is compared with main.
                type: boolean
              endedAt:
                format: date-time
                type: string
              ending:
                description: 'Ending is the kind of result: Accepted, Rejected, Aborted,
                  CanaryRemoved, Reverted, PolicyChanged or Overtaken.'
                type: string
              faults:
                description: Faults says when each fault that may be temporary was
                  first seen.
                items:
                  description: Sighting is a fault, with when it was first seen.
                  properties:
                    since:
                      description: Since is when it was first seen.
                      format: date-time
                      type: string
                    subject:
                      description: Subject is its reason, and the object that has
                        it.
                      type: string
                  required:
                  - since
                  - subject
                  type: object
                type: array
              forgiven:
                description: Forgiven lets the rejected revision be tried again.
                type: boolean
              hotfix:
                description: Hotfix is the note that marked the revision as a hot
                  fix.
                type: string
              observation:
                description: Observation is set only for a release that was not held.
                properties:
                  basis:
                    description: 'Basis says what the outcome is based on: SideBySide,
                      BeforeAndAfter or Pods.'
                    type: string
                  beforeFrom:
                    description: BeforeFrom is the start of the period before the
                      release that the new pods were compared with.
                    format: date-time
                    type: string
                  beforeUntil:
                    description: BeforeUntil is the end of that period.
                    format: date-time
                    type: string
                  caveats:
                    description: Caveats say, in sentences, why the confidence is
                      not higher.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  confidence:
                    description: Confidence is High, Medium or Low. Only WouldPromote
                      and WouldRollBack have one.
                    type: string
                  excuse:
                    description: Excuse says why. It becomes the result, unless another
                      metric fails.
                    properties:
                      message:
                        type: string
                      reason:
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  excused:
                    description: Excused names the metrics that failed, but for which
                      the load or their usual variation could be the cause. The others
                      are still judged.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  outcome:
                    description: Outcome is Judging, and in the end WouldPromote,
                      WouldRollBack, Undecided, CutShort or NotJudged.
                    type: string
                  rolledOutAt:
                    description: RolledOutAt is when the last old pod was seen to
                      be gone.
                    format: date-time
                    type: string
                  suspect:
                    description: Suspect says that the next release is not compared
                      with this one, but with the one before.
                    type: boolean
                  undo:
                    description: Undo is, for WouldRollBack, a command that restores
                      the previous revision.
                    type: string
                required:
                - outcome
                type: object
              observedGeneration:
                format: int64
                type: integer
              overriddenBy:
                description: OverriddenBy names who ran `haldane override`.
                type: string
              pausedBy:
                description: PausedBy names who ran `haldane pause`.
                type: string
              phase:
                description: Phase names the current phase, or the last one reached.
                type: string
              phases:
                description: Phases lists the planned phases, and what happened in
                  each.
                items:
                  description: PhaseStatus is one phase of an attempt.
                  properties:
                    achieved:
                      description: Achieved is the percentage that the pod counts
                        or the weights should give the canary. It is not measured.
                      x-kubernetes-preserve-unknown-fields: true
                    advancedBy:
                      description: AdvancedBy names who opened the gate manually.
                      type: string
                    canary:
                      description: Canary is the number of the canary's pods.
                      format: int32
                      type: integer
                    consentBy:
                      description: ConsentBy names who let the phase change config
                        that other workloads use.
                      type: string
                    control:
                      description: Control is the number of the control's pods.
                      format: int32
                      type: integer
                    endedAt:
                      format: date-time
                      type: string
                    evidence:
                      description: Evidence is the judge's latest result for this
                        phase.
                      properties:
                        at:
                          description: At is the time that the analysis was run up
                            to.
                          format: date-time
                          type: string
                        contributors:
                          description: Contributors are the routes, statuses and pods
                            that account for a failed metric.
                          items:
                            description: Contributor is a route, a status or a pod
                              that accounts for a part of a failed metric.
                            properties:
                              detail:
                                description: Detail gives its figures, for people.
                                type: string
                              kind:
                                description: Kind is route, status or pod.
                                type: string
                              metric:
                                type: string
                              name:
                                type: string
                              percent:
                                description: Percent is its share of the difference
                                  between the canary and the old pods, among the contributors
                                  of its kind.
                                format: int32
                                type: integer
                            required:
                            - detail
                            - kind
                            - metric
                            - name
                            - percent
                            type: object
                          type: array
                        queries:
                          description: Queries are as they were sent.
                          items:
                            type: string
                          type: array
                        result:
                          description: Result is the judge's, as `haldane replay -o
                            json` prints it.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - at
                      - result
                      type: object
                    evidenceFrom:
                      description: 'EvidenceFrom is the start of the analysis: ServingAt,
                        or that of an earlier phase whose evidence is still used.'
                      format: date-time
                      type: string
                    jobs:
                      description: Jobs lists every run of a job.
                      items:
                        description: JobRun is one try of a job.
                        properties:
                          begun:
                            description: Begun says that the run was seen to exist,
                              so it is never started again.
                            type: boolean
                          endedAt:
                            format: date-time
                            type: string
                          hook:
                            description: Hook is predeploy, verify or postdeploy.
                            type: string
                          id:
                            description: ID is unique within the Rollout.
                            type: string
                          job:
                            type: string
                          message:
                            type: string
                          outcome:
                            description: Outcome is Running, Succeeded, Failed, Terminated
                              or Ignored.
                            type: string
                          retried:
                            description: Retried says that a person asked for another
                              try.
                            type: boolean
                          startedAt:
                            format: date-time
                            type: string
                        required:
                        - hook
                        - id
                        - job
                        - outcome
                        - startedAt
                        type: object
                      type: array
                    main:
                      description: Main is the number of main's pods.
                      format: int32
                      type: integer
                    measured:
                      description: Measured is the canary's percentage of the requests
                        that all groups completed in this phase, where a metric counts
                        them.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                    outcome:
                      description: Outcome is Pending, Running, Passed, Advanced,
                        Unproven, Skipped, Failed or Interrupted.
                      type: string
                    percent:
                      description: Percent is the share of traffic that was asked
                        for.
                      x-kubernetes-preserve-unknown-fields: true
                    provenAt:
                      description: ProvenAt is when everything in the phase had passed
                        except the gate.
                      format: date-time
                      type: string
                    provenLater:
                      description: |-
                        ProvenLater says that later phases judge all of this phase's metrics, so this phase only needs to exclude a large
                        regression.
                      type: boolean
                    replicaSets:
                      description: ReplicaSets names the pods that the analysis compares.
                      properties:
                        canary:
                          type: string
                        control:
                          type: string
                        main:
                          items:
                            type: string
                          type: array
                      type: object
                    rules:
                      description: Rules say what the phase needs in order to end.
                      properties:
                        analysis:
                          description: Analysis picks the templates that judge the
                            phase, and is empty where none does.
                          type: string
                        manual:
                          description: Manual says that the gate waits for a person.
                          type: boolean
                        maxDuration:
                          description: |-
                            MaxDuration is how long the judge has in this phase. If no template sets it, it grows to what the amount of traffic
                            needs.
                          type: string
                        postdeploy:
                          items:
                            type: string
                          type: array
                        predeploy:
                          items:
                            type: string
                          type: array
                        verify:
                          items:
                            type: string
                          type: array
                        wait:
                          description: Wait is how long the gate waits.
                          type: string
                      type: object
                    servingAt:
                      description: ServingAt is when the groups were ready.
                      format: date-time
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                    unjudged:
                      description: |-
                        Unjudged lists the periods in which a route did not have the requested weights. The analysis starts again after
                        each.
                      items:
                        description: Stretch is a period of time. It has no end until
                          it is over.
                        properties:
                          from:
                            format: date-time
                            type: string
                          message:
                            type: string
                          to:
                            format: date-time
                            type: string
                        required:
                        - from
                        - message
                        type: object
                      type: array
                  required:
                  - canary
                  - control
                  - main
                  - name
                  - outcome
                  - percent
                  type: object
                type: array
              provisional:
                description: |-
                  Provisional says that the canary is being compared with main, because it is already serving and the other pods are
                  not ready.
                type: boolean
              restart:
                description: Restart is set while main's pods are being replaced for
                  a restart.
                properties:
                  before:
                    description: 'Before selects the pods to replace: those created
                      at or before this time.'
                    format: date-time
                    type: string
                  deadline:
                    format: date-time
                    type: string
                required:
                - before
                - deadline
                type: object
              restartedFor:
                description: RestartedFor is the last revision that only restarted
                  the rejected one, and for which main's pods were replaced.
                type: string
              restoring:
                description: Restoring says that the revision was rejected after its
                  approval, so the last stable template is being restored.
                type: boolean
              result:
                description: Result says why it was promoted, rolled back or superseded.
                properties:
                  message:
                    type: string
                  reason:
                    type: string
                required:
                - message
                - reason
                type: object
              shares:
                description: Shares say how requests were meant to be split between
                  the groups while they were judged.
                items:
                  description: Share gives each group's weight from a time until the
                    next share. With no weights, they are not known.
                  properties:
                    canary:
                      format: int32
                      type: integer
                    control:
                      format: int32
                      type: integer
                    from:
                      format: date-time
                      type: string
                    main:
                      format: int32
                      type: integer
                  required:
                  - from
                  type: object
                type: array
              stage:
                description: |-
                  Stage is Clearing, Scaling, Verifying, Promoting, PromotionStalled, Demoting or DemotionStalled,
                  and in the end Promoted, RolledBack or Superseded. A release that is not held is Observing, and then Observed.
                type: string
              startReplicas:
                description: StartReplicas is main's replica count before the canary
                  and the control could affect its autoscaler.
                format: int32
                type: integer
              startedAt:
                format: date-time
                type: string
              substage:
                description: |-
                  Substage is the part of the stage, where the controller must remember it: Queued, Preparing,
                  AwaitingConsent, Applying, StartingCanary, UpdatingMain or RevertingMain.
                type: string
              traffic:
                description: Traffic is set from the first edit of the routes until
                  they are restored.
                properties:
                  abandoned:
                    description: Abandoned says that this attempt writes no more weights.
                    type: boolean
                  canary:
                    description: Canary says that the canary is listed, at Percent.
                    type: boolean
                  control:
                    description: Control says that the control is listed, at Percent.
                    type: boolean
                  drainDelay:
                    type: string
                  percent:
                    description: |-
                      Number is a value as its author wrote it: 0.2, or text with a unit, such as 20%. Decoding accepts anything, so that
                      validation can name the field and say how to fix it.
                    x-kubernetes-preserve-unknown-fields: true
                  pinned:
                    description: Pinned says that main's share is sent to a Service
                      that selects only main's pods.
                    type: boolean
                  resets:
                    description: Resets counts how often the weights were overwritten
                      in this phase.
                    format: int32
                    type: integer
                  router:
                    description: Router is the Service and the routes, as the Canary
                      had them, in a form that may change.
                    type: string
                  since:
                    description: Since is when the routes were first seen to have
                      these weights.
                    format: date-time
                    type: string
                  standby:
                    description: |-
                      Standby says which Services are listed with no weight, as a sum: 1 for your own, 2 for main's, 4 for the canary's, 8
                      for the control's.
                    format: int32
                    type: integer
                required:
                - drainDelay
                - percent
                - router
                type: object
              wait:
                description: Wait says what the attempt is waiting for.
                properties:
                  deadline:
                    format: date-time
                    type: string
                  message:
                    type: string
                  reason:
                    type: string
                  since:
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - since
                type: object
              zones:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: Zones lists the pods that were judged, by zone.
                type: object
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.deployment
    served: true
    storage: true
    subresources: {}

---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "haldane-daemon"
  labels: {app.kubernetes.io/name: haldane}
rules:
- {apiGroups: [haldane.dev], resources: [clusteranalysistemplates, clustercanarypolicies, clusterschedules], verbs: [get, list, watch]}
- {apiGroups: [haldane.dev], resources: [clustercanarypolicies/status], verbs: [update]}
# For their labels, by which a ClusterCanaryPolicy selects them.
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
# To learn which kinds of policy can name a Service. They are read only once a Canary has a router.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [haldane]
  verbs: [get, list, watch, update]
---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "haldane-daemon-apps"
  labels: {app.kubernetes.io/name: haldane}
rules:
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates], verbs: [get, list, watch]}
# Only for the Canaries of a ClusterCanaryPolicy.
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [create, patch, delete]}
- {apiGroups: [haldane.dev], resources: [rollouts], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [list, watch, delete]}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [list, watch, delete]}
- {apiGroups: [haldane.dev], resources: [canaries/status, analysistemplates/status, releases/status, commands/status], verbs: [update]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
# A paused Deployment does not repair its ReplicaSets, so the daemon does.
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch, create, patch, delete]}
# For the approved content of ConfigMaps, and an approved template that is too large for an annotation.
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
# To tell Helm of config that was rejected with no new template.
- {apiGroups: [apps], resources: [deployments/status], verbs: [update]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
# A kind of route is read only once a Canary names it, so those that you do not use can be left out.
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes], verbs: [get, list, watch, patch]}
- {apiGroups: [traefik.io], resources: [traefikservices], verbs: [get, list, watch, patch]}
- {apiGroups: [networking.istio.io], resources: [virtualservices], verbs: [get, list, watch, patch]}
# nginx needs a canary Ingress. An ALB's bindings say when it has a Service's targets.
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, patch, create, delete]}
- {apiGroups: [elbv2.k8s.aws], resources: [targetgroupbindings], verbs: [list, watch]}
# The policies that name an app's Service are copied for its groups' Services.
- {apiGroups: [gateway.networking.k8s.io], resources: [backendtlspolicies, backendlbpolicies], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [gateway.networking.x-k8s.io], resources: [xbackendtrafficpolicies], verbs: [get, list, watch, create, update, delete]}
- apiGroups: [networking.gke.io]
  resources: [healthcheckpolicies, gcpbackendpolicies, gcpclienttlspolicies, gcpsessionaffinitypolicies, gcptrafficdistributionpolicies]
  verbs: [get, list, watch, create, update, delete]
- {apiGroups: [networking.istio.io], resources: [destinationrules], verbs: [get, list, watch, create, update, delete]}
# Other policies are only read, so that no rollout takes traffic past one.
- {apiGroups: [security.istio.io], resources: [authorizationpolicies, requestauthentications], verbs: [list, watch]}
- {"apiGroups":["alb.networking.azure.io"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["agentgateway.dev"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["application-networking.k8s.aws"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.envoyproxy.io"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.k8s.aws"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.kgateway.dev"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.networking.k8s.io"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.networking.x-k8s.io"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["gateway.nginx.org"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["kuadrant.io"],"resources":["*"],"verbs":["list","watch"]}
- {"apiGroups":["networking.gke.io"],"resources":["*"],"verbs":["list","watch"]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
# To save the log and the events of a failed canary or job, and the values that a rollout changes.
- {apiGroups: [""], resources: [pods, pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [evidence.haldane.dev], resources: [podlogs, diffs], verbs: [get, create]}
# Only for keepFailedPod.
- {apiGroups: [""], resources: [pods], verbs: [create, patch, delete]}
# Read only when a canary's pod is slow to mount its volumes, to say why.
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
# For the kubernetes provider's CPU and memory.
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
# To replace main's pods while a revision is held.
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# To keep main on its approved ConfigMaps, and to see who else uses them. Only names are watched.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
# To stand in for a ServiceAccount that is pruned while main needs it. The copy has no rights. Only names are watched.
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create, delete]}
# To keep a copy of a Secret that is pruned while main needs it. Only names are watched.
- {apiGroups: [""], resources: [secrets], verbs: [list, watch, create, delete]}
# Only dry runs, to learn the defaults that an upgrade of Kubernetes has added.
- {apiGroups: [""], resources: [podtemplates], verbs: [create]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
# Source: haldane/templates/roles.yaml
# These are for people. Of Kubernetes' own kinds they grant nothing that the built-in role view does not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-view
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates, clusteranalysistemplates, clustercanarypolicies, clusterschedules, rollouts, releases, commands], verbs: [get, list, watch]}
# What the command line and the console show beside them.
- {apiGroups: [apps], resources: [deployments, replicasets, controllerrevisions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods, pods/log, services, events, resourcequotas, persistentvolumeclaims], verbs: [get, list, watch]}
# Saved logs go together with pods/log.
- {apiGroups: [evidence.haldane.dev], resources: [podlogs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
---
# Source: haldane/templates/roles.yaml
# A Diff holds values from ConfigMaps, which the role view may read, and haldane-view alone may not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-view-diffs
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- {apiGroups: [evidence.haldane.dev], resources: [diffs], verbs: [get, list, watch]}
---
# Source: haldane/templates/roles.yaml
# Steers rollouts, and can edit neither an app nor its policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-operate
  labels: {app.kubernetes.io/name: haldane}
rules:
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates, clusteranalysistemplates, clustercanarypolicies, clusterschedules, rollouts, releases, commands], verbs: [get, list, watch]}
# What the command line and the console show beside them.
- {apiGroups: [apps], resources: [deployments, replicasets, controllerrevisions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods, pods/log, services, events, resourcequotas, persistentvolumeclaims], verbs: [get, list, watch]}
# Saved logs go together with pods/log.
- {apiGroups: [evidence.haldane.dev], resources: [podlogs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [create]}
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [advance, promote, pause, resume, abort, retry, undo, restart, retry-job, ignore-job, terminate-job]}
---
# Source: haldane/templates/roles.yaml
# Whoever may edit a namespace's Deployments may manage and steer their rollouts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-edit
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates, clusteranalysistemplates, clustercanarypolicies, clusterschedules, rollouts, releases, commands], verbs: [get, list, watch]}
# What the command line and the console show beside them.
- {apiGroups: [apps], resources: [deployments, replicasets, controllerrevisions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods, pods/log, services, events, resourcequotas, persistentvolumeclaims], verbs: [get, list, watch]}
# Saved logs go together with pods/log.
- {apiGroups: [evidence.haldane.dev], resources: [podlogs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
- {apiGroups: [haldane.dev], resources: [commands], verbs: [create]}
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [advance, promote, pause, resume, abort, retry, undo, restart, retry-job, ignore-job, terminate-job]}
- {apiGroups: [haldane.dev], resources: [canaries, analysistemplates], verbs: [create, update, patch, delete]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [create]}
---
# Source: haldane/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haldane-bypass
  labels: {app.kubernetes.io/name: haldane, rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
- {apiGroups: [haldane.dev], resources: [canaries], verbs: [bypass, override]}
- {apiGroups: [haldane.dev], resources: [releases], verbs: [approve]}
---
# Source: haldane/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "haldane-lease-reader"
  labels: {app.kubernetes.io/name: haldane}
rules:
# To find the daemon's namespace.
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [haldane], verbs: [get]}
---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "haldane-daemon"
  labels: {app.kubernetes.io/name: haldane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "haldane-daemon"}
subjects: [{kind: ServiceAccount, name: haldane, namespace: "haldane-system"}]
---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "haldane-daemon-apps"
  labels: {app.kubernetes.io/name: haldane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "haldane-daemon-apps"}
subjects: [{kind: ServiceAccount, name: haldane, namespace: "haldane-system"}]

---
# Source: haldane/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "haldane-lease-reader"
  labels: {app.kubernetes.io/name: haldane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "haldane-lease-reader"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "haldane-daemon"
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
rules:
# Kubernetes cannot limit create by name.
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [haldane-webhook], verbs: [get, list, watch, update]}
# The HTTP API's records.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
# One for each shard. The console lists them, to say when a shard is down.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
# Source: haldane/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "haldane-lease-reader"
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [haldane], verbs: [get]}
---
# Source: haldane/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "haldane-daemon"
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "haldane-daemon"}
subjects: [{kind: ServiceAccount, name: haldane, namespace: "haldane-system"}]
---
# Source: haldane/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "haldane-lease-reader"
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "haldane-lease-reader"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Source: haldane/templates/daemon.yaml
apiVersion: v1
kind: Service
metadata:
  name: haldane
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
spec:
  selector: {app.kubernetes.io/name: haldane}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
  - {name: metrics, port: 8080, targetPort: metrics}
  - {name: api, port: 8090, targetPort: api}
---
# Source: haldane/templates/daemon.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: haldane
  namespace: "haldane-system"
  labels: {app.kubernetes.io/name: haldane}
spec:
  replicas: 2
  # The webhooks fail closed, so an upgrade never takes a replica away first.
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {"app.kubernetes.io/name":"haldane","haldane.dev/shard":"0"}}
  template:
    metadata:
      labels: {"app.kubernetes.io/name":"haldane","haldane.dev/shard":"0"}
      annotations: {"haldane.dev/secrets":"watched"}
    spec:
      serviceAccountName: haldane
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/name: haldane}}}
      containers:
      - name: haldane
        image: "registry.example.com/haldane:v0.1.0"
        imagePullPolicy: IfNotPresent
        resources: {"requests":{"cpu":"50m","memory":"128Mi"}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        args:
        - daemon
        - --webhook-listen=:9443
        - --health-listen=:8081
        - --metrics-listen=:8080
        - --listen=127.0.0.1:8090
        - --log-level=info
        - "--prometheus=http://prometheus.monitoring:9090"
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8080}
        - {name: api, containerPort: 8090}
        livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
        readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 2}
        lifecycle: {preStop: {sleep: {seconds: 5}}}
---
# Source: haldane/templates/webhooks.yaml
# The daemon fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: haldane, labels: {app.kubernetes.io/name: haldane}}
webhooks:
# An object that was written with no webhook loses its mark as it is applied again. This comes first, so that the others see it go.
- name: unchecked.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /drop-unchecked}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [canaries, clustercanarypolicies, analysistemplates, clusteranalysistemplates, clusterschedules], scope: "*"}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: applied-again
    expression: >-
      object.?unchecked.orValue(false) && (oldObject == null || object.spec != oldObject.spec ||
      request.options.?fieldManager.orValue('') == 'kubectl-client-side-apply' || request.options.?fieldManager.orValue('').startsWith('helm') ||
      object.metadata.?managedFields.orValue([]).exists(m, m.operation == 'Apply' && m.manager == request.options.?fieldManager.orValue('')))
# While the daemon is down, a managed Deployment can be scaled and annotated, and takes no new template.
- name: hold.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /hold}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  reinvocationPolicy: IfNeeded
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: not-an-allowed-bypass
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].orValue('') != 'bypass' ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.namespace).check('bypass').allowed()
  - name: touches-the-hold
    expression: >-
      object.spec.template != oldObject.spec.template ||
      object.spec.?paused.orValue(false) != oldObject.spec.?paused.orValue(false) ||
      object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
      [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key, key.startsWith('haldane.dev/') &&
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
# While the daemon is down, the data of a ConfigMap that is part of a revision cannot be changed.
- name: configmap.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-config}}
  admissionReviewVersions: [v1]
  # An edit waits until main names copies. That takes a moment, or as long as a change of leader.
  timeoutSeconds: 30
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], scope: Namespaced}
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: not-an-allowed-bypass
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].orValue('') != 'bypass' ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.namespace).check('bypass').allowed()
  - name: touches-the-hold
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
      object.metadata.?annotations[?'haldane.dev/managed-for'] != oldObject.metadata.?annotations[?'haldane.dev/managed-for'] ||
      object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData
# A write that leaves a bridged Service as it is may be a revert, so an apply is seen even then.
- name: service.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /bridge-service}}
  admissionReviewVersions: [v1]
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services, services/status], scope: Namespaced}
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: not-an-allowed-bypass
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].orValue('') != 'bypass' ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.namespace).check('bypass').allowed()
  - name: touches-the-hold
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
      object.metadata.?annotations[?'haldane.dev/managed-for'] != oldObject.metadata.?annotations[?'haldane.dev/managed-for'] ||
      object.spec.?selector != oldObject.spec.?selector ||
      (object.spec.type == 'ExternalName') != (oldObject.spec.type == 'ExternalName') ||
      object.spec.?ports.orValue([]).map(p, [dyn(p.protocol), dyn(p.targetPort)]) !=
      oldObject.spec.?ports.orValue([]).map(p, [dyn(p.protocol), dyn(p.targetPort)]) ||
      object.metadata.?annotations[?'haldane.dev/bridge'] != oldObject.metadata.?annotations[?'haldane.dev/bridge'] ||
      (oldObject.metadata.?annotations[?'haldane.dev/bridge'].hasValue() && request.?subResource.orValue('') == '' && (
      object.spec.?ports != oldObject.spec.?ports ||
      object.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration'] !=
      oldObject.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration'] ||
      request.options.?fieldManager.orValue('').startsWith('helm') ||
      (request.options.?fieldManager.orValue('') == 'kubectl-patch' && object == oldObject) ||
      object.metadata.?managedFields.orValue([]).exists(m, m.operation == 'Apply' && m.manager == request.options.?fieldManager.orValue(''))))
# Without it, the daemon gives the fields up in a second write.
- name: owners.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /keep-owners}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: the-daemon-rewires
    expression: >-
      request.userInfo.username == 'system:serviceaccount:haldane-system:haldane' &&
      request.options.?fieldManager.orValue('') == 'haldane' && object.spec != oldObject.spec
# Holds a template that follows its Canary too closely for the daemon to have adopted the Deployment.
# It sees every other Deployment too, and so fails open.
- name: unadopted.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /hold-unadopted}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/managed, operator: DoesNotExist}]}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: starts-a-rolling-update
    expression: >-
      !oldObject.metadata.?labels[?'haldane.dev/managed'].hasValue() && !object.spec.?paused.orValue(false) &&
      (object.spec.template != oldObject.spec.template || oldObject.spec.?paused.orValue(false))
# Undoes what other webhooks do to the template in the daemon's own writes. Where it cannot, judged.haldane.dev refuses the write.
- name: keep.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /keep-template}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  reinvocationPolicy: IfNeeded
  objectSelector: {matchExpressions: [{key: haldane.dev/managed, operator: In, values: ["true", group]}]}
  matchConditions:
  - name: the-daemon
    expression: request.userInfo.username == 'system:serviceaccount:haldane-system:haldane'
# The record counts only with its own Deployment's UID, so a control that is a copy of main needs no daemon.
- name: pipeline.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /keep-pipeline}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, deployments/status], scope: Namespaced}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: writes-the-record
    expression: >-
      object.metadata.?annotations[?'haldane.dev/pipeline'] != oldObject.metadata.?annotations[?'haldane.dev/pipeline'] &&
      [string(oldObject.metadata.uid), '\\'].exists(text, object.metadata.?annotations[?'haldane.dev/pipeline'].orValue('').contains(text))
# Whoever may steer every Canary in question needs no daemon, and nor does the removal of a namespace.
- name: rules.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /authorise-rules}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE, DELETE], resources: [analysistemplates, clusteranalysistemplates, clusterschedules], scope: "*"}
  matchConditions:
  - name: not-the-garbage-collector
    expression: >-
      !(request.userInfo.username in ['system:kube-controller-manager',
      'system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector'])
  # An owner that does not exist would have the object deleted.
  - name: matters
    expression: >-
      request.operation != 'UPDATE' || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked ||
      object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
      object.metadata.?annotations[?'haldane.dev/only-for'] != oldObject.metadata.?annotations[?'haldane.dev/only-for']
  - name: may-not-steer-or-takes-it-over
    expression: >-
      (request.operation == 'UPDATE' && object.spec != oldObject.spec && object.metadata.?annotations[?'haldane.dev/only-for'].hasValue()) ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.?namespace.orValue(""))
      .check(request.kind.kind == 'ClusterSchedule' ? 'override' : 'promote').allowed()
- name: command.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /stamp-command}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE], resources: [commands], scope: Namespaced}
- name: release.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /stamp-release}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE], resources: [releases], scope: Namespaced}
---
# Source: haldane/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: haldane, labels: {app.kubernetes.io/name: haldane}}
webhooks:
- name: hold.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /check-hold}}
  admissionReviewVersions: [v1]
  # It marks the Canary as reconciling before a new template is stored.
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, deployments/status], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: not-an-allowed-bypass
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].orValue('') != 'bypass' ||
      !authorizer.group('haldane.dev').resource('canaries').namespace(request.namespace).check('bypass').allowed()
  - name: touches-the-hold
    expression: >-
      object.spec.template != oldObject.spec.template ||
      object.spec.?paused.orValue(false) != oldObject.spec.?paused.orValue(false) ||
      object.metadata.?labels[?'haldane.dev/managed'] != oldObject.metadata.?labels[?'haldane.dev/managed'] ||
      [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key, key.startsWith('haldane.dev/') &&
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
- name: judged.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-template}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: "true"}}
  matchConditions:
  - name: the-daemon
    expression: request.userInfo.username == 'system:serviceaccount:haldane-system:haldane'
  - name: starts-another-template
    expression: >-
      object.metadata.?labels[?'haldane.dev/managed'].hasValue() && !object.spec.?paused.orValue(false) &&
      object.spec.template != oldObject.spec.template
# A paused Deployment that loses its ReplicaSet scales up an older one. The label lapses when Kubernetes makes that one current again.
- name: retired.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-retired}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/retired, operator: Exists}]}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: starts-a-retired-one
    expression: >-
      oldObject.spec.?replicas.orValue(1) == 0 && object.spec.?replicas.orValue(1) > 0 &&
      object.metadata.?labels[?'haldane.dev/retired'] == object.metadata.?annotations[?'deployment.kubernetes.io/revision']
# Where a Service cannot reach both versions, a rolling update keeps the last old pod until the daemon has moved the Service.
- name: serving.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-serving}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/serving, operator: Exists}]}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: stops-the-last-pod
    expression: oldObject.spec.?replicas.orValue(1) > 0 && object.spec.?replicas.orValue(1) == 0
# A backup tool restores objects with no owner.
- name: copy.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-copy}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments, replicasets], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  objectSelector: {matchExpressions: [{key: haldane.dev/group, operator: Exists}]}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: made-for-a-rollout
    expression: object.metadata.?annotations[?'haldane.dev/rollout-uid'].hasValue() && !has(object.metadata.ownerReferences)
- name: group.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-group}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], scope: Namespaced}
  objectSelector: {matchLabels: {haldane.dev/managed: group}}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: changes-the-pods
    expression: object.spec.template != oldObject.spec.template
- name: canary.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /check-canary}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [canaries], scope: Namespaced}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked
- name: policy.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /check-policy}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [clustercanarypolicies], scope: Cluster}
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec || object.?unchecked != oldObject.?unchecked
# Only warns, so that removal never depends on the daemon.
- name: removal.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /advise-removal}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [DELETE], resources: [canaries], scope: Namespaced}
  timeoutSeconds: 2
# The controller checks a template again before it uses it.
- name: template.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /check-template}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [analysistemplates, clusteranalysistemplates], scope: "*"}
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec
# The controller takes a schedule that it cannot read for closed.
- name: schedule.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /check-schedule}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [clusterschedules], scope: Cluster}
# Keeps a copy of what is pruned while main needs it. Secrets are listed only where the daemon may copy them.
# Such a delete, like the creation of an optional ConfigMap, waits a moment for main to name copies.
# A Secret that is created again waits for main to leave them.
- name: config.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /watch-config}}
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 5
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps, secrets], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps, serviceaccounts, secrets], scope: Namespaced}
  namespaceSelector:
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "haldane-system"]}]
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: not-helms-own
    expression: >-
      (oldObject == null ? object : oldObject).?type.orValue('') != 'helm.sh/release.v1'
- name: record.haldane.dev
  clientConfig: {service: {namespace: "haldane-system", name: haldane, path: /guard-record}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules:
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [rollouts, releases/status, commands/status, canaries/status], scope: Namespaced}
  - {apiGroups: [haldane.dev], apiVersions: [v1alpha1], operations: [UPDATE], resources: [releases, commands], scope: Namespaced}
  matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:haldane-system:haldane'
  - name: more-than-metadata
    expression: oldObject == null || object.spec != oldObject.spec || object.?status != oldObject.?status || object.?unchecked != oldObject.?unchecked
