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
          Diff lists what the Rollout of the same name changes, with the values that the Rollout leaves out, but never a Secret's. The daemon
          writes it once, and it is deleted with its Rollout. Let only those read it who may read Deployments and ConfigMaps.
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
                description: Changes has up to 100, of which the Rollout lists the
                  first.
                items:
                  description: Change is one field or key that differs.
                  properties:
                    after:
                      description: After is the new value. Of a text with several
                        lines, it has those that were added.
                      type: string
                    before:
                      description: Before is the old value. Of a text with several
                        lines, it has those that were removed.
                      type: string
                    field:
                      description: Field is a key of config, or a path in which a
                        list's items go by name, as in containers[shop].image.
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
