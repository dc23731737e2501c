---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.21.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: canarygroups.haldane.dev
spec:
  group: haldane.dev
  names:
    kind: CanaryGroup
    listKind: CanaryGroupList
    plural: canarygroups
    singular: canarygroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Status
      type: string
    - jsonPath: .status.release.id
      name: Release
      type: integer
    - jsonPath: .status.release.stage
      name: Stage
      type: integer
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'CanaryGroup releases Canaries of its namespace as one: in order,
          together, and back together.'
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
            description: spec names the members, and the order in which they are released.
            properties:
              onFailure:
                description: |-
                  onFailure says what becomes of the members that a release has promoted, when another fails. Undo, the default,
                  takes them back in reverse order. Stop leaves them.
                enum:
                - Undo
                - Stop
                type: string
              settleTime:
                description: settleTime is how long a release waits after a change,
                  for the rest of its deploy. The default is 5s.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a number and a unit (ms, s, m or h) with no spaces,
                    such as 30s, 5m or 1h30m
                  rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
              stages:
                description: stages are released in order. A stage starts once the
                  changed members of those before it are promoted.
                items:
                  description: Stage is members that take each step together, and
                    are promoted together.
                  properties:
                    canaries:
                      description: canaries names Canaries in the group's namespace.
                      items:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      maxItems: 50
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - canaries
                  type: object
                maxItems: 50
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: 'a Canary is named in two stages: keep it in one'
                  rule: self.map(s, size(s.canaries)).sum() > 200 || self.all(a, self.exists_one(b,
                    sets.intersects(a.canaries, b.canaries)))
                - message: 'a group has at most 200 members: split it'
                  rule: self.map(s, size(s.canaries)).sum() <= 200
              versionLabel:
                description: |-
                  versionLabel is the key of a label on the members' workloads or their pod templates, such as
                  app.kubernetes.io/version. A release then waits until all that have it have the same value, in place of the time.
                maxLength: 317
                type: string
                x-kubernetes-validations:
                - message: must be the key of a label with no value, such as app.kubernetes.io/version
                  rule: self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
            required:
            - stages
            type: object
          status:
            default:
              observedGeneration: -1
            description: status reports on the group, and is all that the controller
              remembers about it.
            properties:
              alerts:
                description: Alerts holds those that a member has yet to take into
                  its outbox.
                items:
                  description: Alert is about the whole release. Each receiver that
                    any member has gets it once, from one of them.
                  properties:
                    facts:
                      description: Facts are its fields.
                      items:
                        description: Fact is one field of an alert.
                        properties:
                          name:
                            description: Name is its title.
                            type: string
                          value:
                            description: Value is its text.
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      type: array
                    id:
                      description: ID is above that of every earlier one.
                      format: int64
                      type: integer
                    message:
                      description: Message is its text.
                      type: string
                    senders:
                      description: Senders lists the members that deliver it.
                      items:
                        description: Sender is a member that delivers an alert.
                        properties:
                          name:
                            description: Name is the Canary's.
                            type: string
                          skip:
                            description: Skip has a short hash of each of its AlertProviders
                              that another member delivers to.
                            items:
                              type: string
                            type: array
                        required:
                        - name
                        type: object
                      type: array
                    severity:
                      description: Severity is info, warn or error.
                      enum:
                      - ""
                      - info
                      - warn
                      - error
                      type: string
                  required:
                  - id
                  - message
                  - senders
                  - severity
                  type: object
                type: array
              commands:
                description: Commands acknowledges the last twenty commands, oldest
                  first. Their run is the id of a release.
                items:
                  description: CommandRecord acknowledges a command.
                  properties:
                    accepted:
                      description: Accepted is false for a command that was refused,
                        and so changed nothing.
                      type: boolean
                    actedOn:
                      description: ActedOn is the id of the run that an accepted command
                        steered or started.
                      format: int64
                      type: integer
                    by:
                      description: By is who the sender says they are. The controller
                        cannot verify it.
                      type: string
                    hold:
                      description: Hold is the one to lift, for approve and promote.
                      type: string
                    id:
                      description: ID is above that of every earlier command to this
                        Canary. A lower one is a replay, and is ignored.
                      format: int64
                      type: integer
                    message:
                      description: Message says what was done, or why nothing was.
                      type: string
                    reason:
                      description: Reason is the sender's note.
                      type: string
                    restoreSecrets:
                      description: RestoreSecrets makes undo bring back that revision's
                        Secret data too.
                      type: boolean
                    revision:
                      description: |-
                        Revision is the promoted revision for undo and promote-config. For the rest it is that of the
                        run under way, or else the one last taken up.
                      type: string
                    run:
                      description: Run is the id of the run under way, or else of
                        the last one.
                      format: int64
                      type: integer
                    step:
                      description: Step is the one to pass, for approve and promote.
                      properties:
                        index:
                          description: Index is the place, from 1, of the entry of
                            analysis.steps that it belongs to.
                          format: int32
                          type: integer
                        iteration:
                          description: Iteration is the round of a blue/green run.
                          format: int32
                          type: integer
                        name:
                          description: Name is the kind of step.
                          type: string
                        weight:
                          description: Weight is the canary weight that the step concerns.
                          format: int32
                          type: integer
                      required:
                      - name
                      type: object
                    time:
                      description: Time is when the controller answered.
                      format: date-time
                      type: string
                    to:
                      description: To is the revision that undo returns to.
                      type: string
                    uid:
                      description: UID is the Canary's, so that a copy of its manifest
                        carries no command.
                      type: string
                    verb:
                      description: Verb is approve, promote, promote-full, pause,
                        resume, abort, retry, undo or promote-config.
                      type: string
                    warning:
                      description: Warning is a consequence that the sender may not
                        expect.
                      type: string
                  required:
                  - accepted
                  - id
                  - message
                  - time
                  - uid
                  - verb
                  type: object
                type: array
              conditions:
                description: Conditions holds Ready, and Reconciling or Stalled while
                  one of those is true.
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
              history:
                description: History lists the last ten releases that have ended,
                  oldest first.
                items:
                  description: ReleaseRecord is a release that has ended.
                  properties:
                    endedAt:
                      description: EndedAt is when the outcome was reached.
                      format: date-time
                      type: string
                    id:
                      description: ID is the number of the release.
                      format: int64
                      type: integer
                    members:
                      description: Members lists those that took part.
                      items:
                        description: MemberRecord is how a release ended for one member.
                        properties:
                          name:
                            description: Name is the Canary's.
                            type: string
                          revision:
                            description: Revision is the id of the one that was tried.
                            type: string
                          state:
                            description: State is the one that it ended in.
                            type: string
                        required:
                        - name
                        - state
                        type: object
                      type: array
                    outcome:
                      description: Outcome is Promoted, RolledBack, Stopped or Withdrawn.
                      type: string
                    reason:
                      description: Reason says why.
                      type: string
                    startedAt:
                      description: StartedAt is when its first change was seen.
                      format: date-time
                      type: string
                    version:
                      description: Version is the value of spec.versionLabel, if the
                        members had one.
                      type: string
                  required:
                  - endedAt
                  - id
                  - outcome
                  - reason
                  - startedAt
                  type: object
                type: array
              holdsSlot:
                description: HoldsSlot is true while the release counts as one under
                  -max-concurrent-releases.
                type: boolean
              members:
                description: Members has each one's part in that release, in the order
                  of the spec.
                items:
                  description: Member is one Canary's part in a release.
                  properties:
                    cannotUndo:
                      description: CannotUndo is true if its kind of target has no
                        undo, as a StatefulSet has none.
                      type: boolean
                    from:
                      description: From is the id of the revision that it had in production
                        before, which an undo brings back.
                      type: string
                    gate:
                      description: Gate is present while its run waits for approval.
                      properties:
                        approved:
                          description: Approved is true once the group has been sent
                            approve for it.
                          type: boolean
                        hold:
                          description: Hold is why it waits.
                          type: string
                        run:
                          description: Run is the id of that run.
                          format: int64
                          type: integer
                        step:
                          description: Step is where it stands.
                          properties:
                            index:
                              description: Index is the place, from 1, of the entry
                                of analysis.steps that it belongs to.
                              format: int32
                              type: integer
                            iteration:
                              description: Iteration is the round of a blue/green
                                run.
                              format: int32
                              type: integer
                            name:
                              description: Name is the kind of step.
                              type: string
                            weight:
                              description: Weight is the canary weight that the step
                                concerns.
                              format: int32
                              type: integer
                          required:
                          - name
                          type: object
                      required:
                      - hold
                      - run
                      - step
                      type: object
                    images:
                      description: Images lists that revision's container images.
                      items:
                        type: string
                      type: array
                    inProduction:
                      description: InProduction is true from its first promotion in
                        this release until that is undone.
                      type: boolean
                    instruction:
                      description: Instruction is what the Canary is to do. With none,
                        a run of it waits.
                      properties:
                        action:
                          description: Action is Alone, Proceed, Promote, Restart,
                            RollBack, Retry or Undo.
                          type: string
                        id:
                          description: ID is that of an undo, which the member acknowledges.
                          format: int64
                          type: integer
                        run:
                          description: Run is the id of the run under way, or for
                            Retry of the last one.
                          format: int64
                          type: integer
                        step:
                          description: Step is the last that the run may take.
                          format: int32
                          type: integer
                      required:
                      - action
                      type: object
                    lastRun:
                      description: LastRun is the id of its last run whose end has
                        been counted.
                      format: int64
                      type: integer
                    message:
                      description: Message says why it is held, has failed or cannot
                        be released.
                      type: string
                    name:
                      description: Name is the Canary's.
                      type: string
                    revision:
                      description: Revision is the id of the one that it has in this
                        release.
                      type: string
                    stage:
                      description: Stage counts from 1.
                      format: int32
                      type: integer
                    state:
                      description: State is Unchanged, Waiting, Progressing, Promoted,
                        Failed, RolledBack, Undoing, Undone or UndoFailed.
                      type: string
                    uid:
                      description: UID is the Canary's. It is absent while that is
                        missing, or is not the group's.
                      type: string
                    undoneByGroup:
                      description: UndoneByGroup is true if it was undone for another's
                        failure, so that it may return with no approval.
                      type: boolean
                  required:
                  - name
                  - stage
                  - state
                  type: object
                type: array
              message:
                description: Message says what the group is doing or waiting for,
                  or why the last release ended.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status answers.
                format: int64
                type: integer
              phase:
                description: Phase is Initialized, Waiting, Progressing, RollingBack,
                  Succeeded or Failed.
                type: string
              problems:
                description: Problems lists what needs a person's attention.
                items:
                  description: Problem is something wrong that only the controller
                    can see.
                  properties:
                    effect:
                      description: Effect is None, NoNewRun, NoRun or Halt.
                      type: string
                    message:
                      description: Message names the object, the cause and the way
                        out.
                      type: string
                    reason:
                      description: Reason is a one-word cause.
                      type: string
                  required:
                  - effect
                  - message
                  - reason
                  type: object
                type: array
              release:
                description: Release is the one under way, or else the last.
                properties:
                  admitted:
                    description: Admitted is true once no freeze, window or limit
                      holds it. A further change asks again.
                    type: boolean
                  alerted:
                    description: Alerted has a short hash of each warning that was
                      sent, so that none is sent for each member.
                    items:
                      type: string
                    type: array
                  alone:
                    description: Alone is true while it has one member, which is released
                      as if it had no group.
                    type: boolean
                  approved:
                    description: Approved lists the holds that were lifted since its
                      last change.
                    items:
                      description: Hold is a wait that a person can end.
                      type: string
                    type: array
                  changedAt:
                    description: ChangedAt is when its last change was seen, until
                      the rest of that deploy has had its time.
                    format: date-time
                    type: string
                  failure:
                    description: Failure is present once the release has failed, or
                      a person has taken it back.
                    properties:
                      command:
                        description: Command is abort or undo, if a person sent one.
                        type: string
                      reason:
                        description: Reason names the member that failed or the person
                          who sent a command, and the cause.
                        type: string
                      undo:
                        description: Undo is true if the members that were promoted
                          go back too.
                        type: boolean
                    required:
                    - reason
                    type: object
                  hold:
                    description: 'Hold is why it waits: Version, Member, Freeze, Window,
                      Queue or Approval.'
                    type: string
                  id:
                    description: ID counts the releases of this group, from 1.
                    format: int64
                    type: integer
                  outcome:
                    description: Outcome is set once it has ended.
                    type: string
                  ownWindows:
                    description: OwnWindows is true if the members' release windows
                      are never open at once, so that each waits for its own.
                    type: boolean
                  stage:
                    description: Stage is the one that is being released, from 1.
                    format: int32
                    type: integer
                  startedAt:
                    description: StartedAt is when its first change was seen.
                    format: date-time
                    type: string
                  step:
                    description: Step is the last that all of that stage may take.
                      It is 0 until they all have their pods.
                    format: int32
                    type: integer
                required:
                - id
                - startedAt
                type: object
              sequence:
                description: Sequence is the last id that was given to an alert or
                  an undo.
                format: int64
                type: integer
              version:
                description: Version is the last value of spec.versionLabel on which
                  the members agreed.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
