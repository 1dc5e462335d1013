---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
        description: ClusterAnalysisTemplate is an AnalysisTemplate for every namespace
          that has none of its name.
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
                      description: 'For a label, a regular expression: another name
                        stands for it only where its value matches.'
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
                  What a Canary, or whoever else uses the template, may fill in. Write $(name) where a value goes:
                  in a query, a number, a duration, a provider or a label.
                items:
                  description: Argument is a value that the user of a template fills
                    in.
                  properties:
                    default:
                      description: Its value where none is given. Without a default,
                        one must be.
                      maxLength: 1024
                      type: string
                    description:
                      description: What it is for. It is shown to whoever leaves out
                        a value that is needed.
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
                    description: The chance of passing a canary that is past a tolerance,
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
                  Which judge decides. The default, sequential, stops as soon as the evidence is in.
                  With kayenta, the verdict is that of Kayenta's rank test.
                enum:
                - sequential
                - kayenta
                type: string
              kayenta:
                description: The scores that the kayenta judge asks for.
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
                description: The labels by which this template's series are sorted
                  into the canary, the control and main.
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
                        description: Makes the three values regular expressions, which
                          must match the whole of the label.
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
                description: When an analysis that has neither passed nor failed becomes
                  inconclusive. The default is 30m.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              metricGroups:
                description: The weight of each group of metrics in the score from
                  0 to 100. By default the groups weigh the same.
                items:
                  description: MetricGroup gives the metrics that name it a weight
                    in the score.
                  properties:
                    name:
                      description: The name that metrics give as their group.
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
                description: The signals that are compared between the canary and
                  the control.
                items:
                  description: Metric is one signal, with the worsening that its owner
                    would accept.
                  properties:
                    advisory:
                      description: An advisory metric is reported, but never decides.
                      type: boolean
                    countsRequests:
                      description: |-
                        Whether it counts each request that the pods are sent, so that a canary with too few has lost some.
                        By default that is read from the name: http_requests_total does, and cache_lookups_total does not.
                      type: boolean
                    gauge:
                      description: Compares the level of any query.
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
                        A hard limit, such as 5%, 500ms or 1Gi. A canary past it fails while the control is within it.
                        Every group past it is an incident, and holds the rollout. With no tolerance, the limit alone decides.
                      x-kubernetes-preserve-unknown-fields: true
                    mean:
                      description: Compares a sum over a count, from two counters,
                        such as a summary's.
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
                          description: Selects what the events add up to, such as
                            job_duration_seconds_sum.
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
                        The provider to ask, by the name that the admin gave it. By default it is the default provider or,
                        if that reads another language, the only one that reads this metric's.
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
                            Lets bad name a metric that the store has never seen, which then counts as no bad events.
                            Without it that is no data, so that a misspelt name cannot pass.
                          type: boolean
                        bursty:
                          description: Says that clients cause these events in bursts,
                            as a scanner does 404s. A short one is then not held against
                            the canary.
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
                      description: A shared metric belongs to no pod, such as a queue's
                        lag. It is read as it is written, and guards the rollout with
                        its limit.
                      type: boolean
                    strata:
                      description: |-
                        The labels that tell unlike requests apart, so that like is compared with like. By default Haldane
                        finds those of the route and the zone. Write [none] to compare each group as a whole.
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
                          description: An amount in the metric's own terms, such as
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
                description: How often the judge looks, from 1s to 1h. The default
                  is the scrape interval seen.
                maxLength: 66
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w))+|\$\(\w+\))$
                type: string
              warmUp:
                description: How long each fresh pod may be slow. In that time only
                  crashes and gross errors count.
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
              Unchecked is set on an object that was written while Haldane had no webhook to check its author's rights.
              Such an object decides no release until it is applied again.
            type: boolean
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
