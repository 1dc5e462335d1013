---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
