---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
