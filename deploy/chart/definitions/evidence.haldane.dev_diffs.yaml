---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
