---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
