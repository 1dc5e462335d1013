---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
