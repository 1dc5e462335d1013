---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
