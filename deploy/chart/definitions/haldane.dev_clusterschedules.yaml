---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
