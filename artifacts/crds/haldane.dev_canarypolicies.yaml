---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.21.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: canarypolicies.haldane.dev
spec:
  group: haldane.dev
  names:
    kind: CanaryPolicy
    listKind: CanaryPolicyList
    plural: canarypolicies
    singular: canarypolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.analysis.interval
      name: Interval
      type: string
    - jsonPath: .spec.analysis.watch
      name: Watch
      type: string
    - jsonPath: .spec.locked
      name: Locked
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CanaryPolicy is an analysis that Canaries in any namespace take
          by naming it in spec.policyRef.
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
            description: spec has the analysis, and says which of it a Canary cannot
              change.
            properties:
              analysis:
                description: |-
                  analysis is as a Canary's. A reference that has no namespace is to the Canary's. Each Canary's status repeats
                  it, so put no credential in a URL or in metadata.
                properties:
                  alerts:
                    description: alerts says where to announce this Canary's releases,
                      in place of the controller's notifier.
                    items:
                      description: CanaryAlert sends a Canary's announcements to one
                        AlertProvider.
                      properties:
                        name:
                          description: name describes the entry to people. It is not
                            sent.
                          type: string
                        providerRef:
                          description: providerRef is the AlertProvider to send to.
                          properties:
                            name:
                              description: name is the object's name.
                              type: string
                            namespace:
                              description: namespace is the object's namespace. Defaults
                                to the Canary's.
                              type: string
                          required:
                          - name
                          type: object
                        severity:
                          description: severity is the least serious kind of alert
                            to send. Defaults to info.
                          enum:
                          - ""
                          - info
                          - warn
                          - error
                          type: string
                      required:
                      - name
                      - providerRef
                      type: object
                    maxItems: 256
                    type: array
                  canaryReadyThreshold:
                    description: |-
                      canaryReadyThreshold is the percentage of its pods that the canary needs to count as ready.
                      Defaults to 100.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  errorTimeout:
                    description: |-
                      errorTimeout is how long a provider's errors may hold a step before the release is rolled back,
                      for metrics that do not say. By default the release waits with no traffic. A StatefulSet's pods
                      cannot be left without it, so its default is 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  evidenceTimeout:
                    description: |-
                      evidenceTimeout is how long a step may wait for requests or data before it asks for a person's
                      approval to go on without them. Defaults to 30m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  finishEarly:
                    description: |-
                      finishEarly skips the remaining steps once a round has passed and every metric that has
                      compare has its proof.
                    type: boolean
                  gateTimeout:
                    description: |-
                      gateTimeout is how long a manual gate, or a confirm webhook that does not say, may hold a
                      release before it is rolled back. By default there is no limit.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  holdAlertAfter:
                    description: holdAlertAfter is how long a step may be held before
                      a warning is sent. Defaults to 30m; 0s sends none.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  interval:
                    description: |-
                      interval is the time between rounds of checks, such as 30s or 5m. Less than 1s counts as 1s.
                      It is required without policyRef. If neither the Canary nor its policy has one, it is 1m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  iterations:
                    description: iterations is how many rounds a blue/green release
                      must pass, or an A/B test if match is set.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  manualGates:
                    description: manualGates are the points at which a release waits
                      for a person's approval, with no webhook.
                    properties:
                      atWeights:
                        description: |-
                          atWeights holds a run before the canary's percentage of traffic goes above each of these.
                          0 holds it with its pods ready and no traffic.
                        items:
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                        maxItems: 100
                        type: array
                      beforePromotion:
                        description: beforePromotion holds each run before the primary
                          takes its revision, and before a blue/green switch.
                        type: boolean
                      beforeStart:
                        description: beforeStart holds each run before the canary
                          is scaled up.
                        type: boolean
                    type: object
                  match:
                    description: match limits the canary to requests that satisfy
                      at least one entry.
                    items:
                      description: AnalysisMatch selects requests for the canary.
                        A request must meet all of its conditions.
                      properties:
                        headers:
                          additionalProperties:
                            description: HeaderMatch is a test on a header that selects
                              requests for the canary. Exactly one field is set.
                            properties:
                              exact:
                                description: exact must equal the whole value.
                                type: string
                              prefix:
                                description: prefix must begin the value.
                                type: string
                              regex:
                                description: regex must match the value, in the router's
                                  own dialect.
                                type: string
                              suffix:
                                description: suffix must end the value.
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of exact, prefix, suffix and
                                regex
                              rule: '[has(self.exact), has(self.prefix), has(self.suffix),
                                has(self.regex)].filter(set, set).size() == 1'
                          description: headers tests request headers, by name.
                          maxProperties: 64
                          type: object
                        queryParams:
                          additionalProperties:
                            description: StringMatch is a test on a string. At most
                              one field is set.
                            properties:
                              exact:
                                description: exact must equal the whole value.
                                type: string
                              prefix:
                                description: prefix must begin the value.
                                type: string
                              regex:
                                description: regex must match the value, in the router's
                                  own dialect.
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set only one of exact, prefix and regex
                              rule: '[has(self.exact), has(self.prefix), has(self.regex)].filter(set,
                                set).size() <= 1'
                          description: queryParams tests query parameters, by name.
                          maxProperties: 64
                          type: object
                        sourceLabels:
                          additionalProperties:
                            type: string
                          description: sourceLabels are labels that the calling workload
                            must have.
                          type: object
                      type: object
                    maxItems: 256
                    type: array
                  maxWeight:
                    description: |-
                      maxWeight is the canary's percentage of traffic at the last step. Unset or 0 means 100.
                      It has no effect with steps or stepWeights.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  metrics:
                    description: metrics are the measurements that must be within
                      bounds in each round.
                    items:
                      description: CanaryMetric is a measurement and the bounds that
                        it must stay within.
                      properties:
                        compare:
                          description: |-
                            compare also judges the canary against the primary, every few seconds. {} gives the defaults.
                            It needs a built-in metric, or a MetricTemplate that has compare.
                          properties:
                            above:
                              description: |-
                                above is, for a histogram, the value above which a request is bad: in milliseconds for
                                request-duration, and otherwise in the histogram's unit. It is rounded up to the edge of a bucket.
                                Defaults to the lowest edge that at most 2% of the primary's requests exceed.
                              type: number
                            confidence:
                              description: confidence is a percentage. Each verdict
                                is wrong in at most the remaining share of runs. Defaults
                                to 95.
                              maximum: 99.9999
                              minimum: 80
                              type: number
                            onUnproven:
                              description: |-
                                onUnproven is what happens when proofTimeout runs out: hold (the default) alerts and waits for
                                proof or approval, pass promotes with a warning, and fail rolls back.
                              enum:
                              - ""
                              - fail
                              - hold
                              - pass
                              type: string
                            promoteBelow:
                              description: |-
                                promoteBelow is a percentage of bad requests. Showing that the canary is below it also allows
                                promotion, for when there are too few to compare. Defaults to 0.1, and to 1 for a histogram.
                              exclusiveMinimum: true
                              maximum: 50
                              minimum: 0
                              type: number
                            promotionTolerance:
                              description: |-
                                promotionTolerance is wider than tolerance. Promotion waits until the canary is shown to be
                                less than this many times worse than the primary. Defaults to twice the tolerance.
                              maximum: 1000
                              type: number
                            proofTimeout:
                              description: proofTimeout is how long promotion may
                                wait for proof after the last step. Defaults to 30m.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a number and a unit (ms, s, m or
                                  h) with no spaces, such as 30s, 5m or 1h30m
                                rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                            tolerance:
                              description: |-
                                tolerance is how many times worse than the primary the canary may be. A release is rolled
                                back as soon as it is shown to be worse than that. Defaults to 1.5.
                              maximum: 100
                              minimum: 1
                              type: number
                            warmup:
                              description: |-
                                warmup is how long the canary's first requests count towards no verdict. Defaults to analysis.warmup, or else
                                30s.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a number and a unit (ms, s, m or
                                  h) with no spaces, such as 30s, 5m or 1h30m
                                rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .promotionTolerance
                            message: must be above tolerance, which is 1.5 by default
                            rule: '!has(self.promotionTolerance) || self.promotionTolerance
                              > (has(self.tolerance) ? self.tolerance : 1.5)'
                        dryRun:
                          description: dryRun has the metric measured and shown, and
                            never judged.
                          type: boolean
                        errorTimeout:
                          description: errorTimeout overrides analysis.errorTimeout
                            for this metric.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number and a unit (ms, s, m or h) with
                              no spaces, such as 30s, 5m or 1h30m
                            rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                        interval:
                          description: interval is the span of time that the query
                            covers. Defaults to 1m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number and a unit (ms, s, m or h) with
                              no spaces, such as 30s, 5m or 1h30m
                            rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                        minRequests:
                          description: minRequests overrides analysis.minRequests
                            for this metric.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        name:
                          description: |-
                            name identifies the metric. request-success-rate (percent) and request-duration (milliseconds)
                            need no query.
                          type: string
                        onError:
                          description: onError overrides analysis.onError for this
                            metric.
                          enum:
                          - ""
                          - hold
                          - fail
                          type: string
                        onNoData:
                          description: onNoData overrides analysis.onNoData for this
                            metric.
                          enum:
                          - ""
                          - fail
                          - hold
                          - pass
                          type: string
                        query:
                          description: query is a PromQL template, sent to the Canary's
                            metricsServer. Prefer templateRef.
                          type: string
                        templateRef:
                          description: templateRef is the MetricTemplate that supplies
                            the query and its provider.
                          properties:
                            name:
                              description: name is the object's name.
                              type: string
                            namespace:
                              description: namespace is the object's namespace. Defaults
                                to the Canary's.
                              type: string
                          required:
                          - name
                          type: object
                        templateVariables:
                          additionalProperties:
                            type: string
                          description: templateVariables are the values that the query
                            reads as {{ variables.key }}.
                          type: object
                        threshold:
                          description: |-
                            threshold is a lower bound for request-success-rate and an upper bound for any other metric.
                            Prefer thresholdRange, which overrides it.
                          type: number
                        thresholdRange:
                          description: thresholdRange holds the values that pass.
                          properties:
                            max:
                              description: max is the highest value that passes.
                              type: number
                            min:
                              description: min is the lowest value that passes.
                              type: number
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max, or no value could pass
                            rule: '!has(self.min) || !has(self.max) || self.min <=
                              self.max'
                      required:
                      - name
                      type: object
                    maxItems: 256
                    type: array
                  minRequests:
                    description: |-
                      minRequests is how many of the canary's requests a built-in check needs for a result. A step
                      that has fewer waits for them. Defaults to 20; 0 judges whatever there is.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  mirror:
                    description: mirror sends the canary copies of requests, and discards
                      its replies.
                    type: boolean
                  mirrorWeight:
                    description: mirrorWeight is the percentage of requests that mirror
                      copies. Unset or 0 copies all.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  onError:
                    description: 'onError is what a provider''s error means, for metrics
                      that do not say: hold (the default) or fail.'
                    enum:
                    - ""
                    - hold
                    - fail
                    type: string
                  onNoData:
                    description: |-
                      onNoData is what an empty query result means, for metrics that do not say: fail (the default),
                      hold or pass.
                    enum:
                    - ""
                    - fail
                    - hold
                    - pass
                    type: string
                  primaryReadyThreshold:
                    description: |-
                      primaryReadyThreshold is the percentage of its pods that the primary needs to count as ready.
                      Defaults to 100.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  rollbackWindow:
                    description: rollbackWindow sends a return to one of the last
                      promoted revisions straight to production.
                    properties:
                      revisions:
                        description: revisions is how many of the revisions that were
                          promoted before the present one it covers. 0 covers none.
                        format: int32
                        maximum: 10
                        minimum: 0
                        type: integer
                    required:
                    - revisions
                    type: object
                  sessionAffinity:
                    description: sessionAffinity uses cookies to keep each client
                      on one version during a weighted release.
                    properties:
                      cookieName:
                        description: cookieName names the cookie that keeps a client
                          on the canary.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      domain:
                        description: domain is the cookies' Domain attribute.
                        type: string
                      httpOnly:
                        description: httpOnly hides the cookies from scripts.
                        type: boolean
                      maxAge:
                        default: 86400
                        description: maxAge is the lifetime of the canary's cookie
                          in seconds. Unset or 0 means one day.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      partitioned:
                        description: partitioned makes browsers keep the cookies apart
                          for each top-level site.
                        type: boolean
                      path:
                        description: path is the cookies' Path attribute.
                        type: string
                      primaryCookieName:
                        description: |-
                          primaryCookieName names the cookie that keeps a client on the primary. Without it, a client
                          of the primary may move to the canary on any request.
                        maxLength: 4096
                        type: string
                      sameSite:
                        description: sameSite is the cookies' SameSite attribute.
                        enum:
                        - ""
                        - Strict
                        - Lax
                        - None
                        type: string
                      secure:
                        description: secure limits the cookies to HTTPS.
                        type: boolean
                    required:
                    - cookieName
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .primaryCookieName
                      message: must differ from cookieName
                      rule: '!has(self.primaryCookieName) || self.primaryCookieName
                        != self.cookieName'
                  stepWeight:
                    description: stepWeight is the percentage of traffic that each
                      step moves to the canary.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  stepWeightPromotion:
                    description: |-
                      stepWeightPromotion is the percentage of traffic that each step moves back to the primary
                      once it runs the new revision. Unset or 0 moves all of it at once.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  stepWeights:
                    description: stepWeights lists the canary's percentage of traffic
                      at each step, in rising order.
                    items:
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    maxItems: 100
                    type: array
                    x-kubernetes-validations:
                    - message: each weight must be above the one before it, such as
                        [5, 25, 50]
                      rule: self.isSorted() && self.all(w, self.indexOf(w) == self.lastIndexOf(w))
                  steps:
                    description: steps lists the steps of a release, in place of iterations,
                      stepWeight and stepWeights.
                    items:
                      description: |-
                        CanaryStep is one step of a release: which requests the canary gets, for how long, and what it must pass there.
                        A step with no weight, match or mirror keeps the traffic of the step before it.
                      properties:
                        approve:
                          description: approve keeps the canary at this step, once
                            it has passed, until someone sends `kubectl haldane approve`.
                          type: boolean
                        duration:
                          description: |-
                            duration is how long the canary keeps this traffic, at least. The step ends with a round of checks that
                            passes. Unset or 0s means one interval.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number and a unit (ms, s, m or h) with
                              no spaces, such as 30s, 5m or 1h30m
                            rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                        match:
                          description: match limits the canary to requests that satisfy
                            at least one entry, in place of analysis.match.
                          items:
                            description: AnalysisMatch selects requests for the canary.
                              A request must meet all of its conditions.
                            properties:
                              headers:
                                additionalProperties:
                                  description: HeaderMatch is a test on a header that
                                    selects requests for the canary. Exactly one field
                                    is set.
                                  properties:
                                    exact:
                                      description: exact must equal the whole value.
                                      type: string
                                    prefix:
                                      description: prefix must begin the value.
                                      type: string
                                    regex:
                                      description: regex must match the value, in
                                        the router's own dialect.
                                      type: string
                                    suffix:
                                      description: suffix must end the value.
                                      type: string
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of exact, prefix, suffix
                                      and regex
                                    rule: '[has(self.exact), has(self.prefix), has(self.suffix),
                                      has(self.regex)].filter(set, set).size() ==
                                      1'
                                description: headers tests request headers, by name.
                                maxProperties: 64
                                type: object
                              queryParams:
                                additionalProperties:
                                  description: StringMatch is a test on a string.
                                    At most one field is set.
                                  properties:
                                    exact:
                                      description: exact must equal the whole value.
                                      type: string
                                    prefix:
                                      description: prefix must begin the value.
                                      type: string
                                    regex:
                                      description: regex must match the value, in
                                        the router's own dialect.
                                      type: string
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set only one of exact, prefix and regex
                                    rule: '[has(self.exact), has(self.prefix), has(self.regex)].filter(set,
                                      set).size() <= 1'
                                description: queryParams tests query parameters, by
                                  name.
                                maxProperties: 64
                                type: object
                              sourceLabels:
                                additionalProperties:
                                  type: string
                                description: sourceLabels are labels that the calling
                                  workload must have.
                                type: object
                            type: object
                          maxItems: 10
                          minItems: 1
                          type: array
                        metrics:
                          description: metrics are checked in this step's rounds,
                            beside analysis.metrics.
                          items:
                            description: CanaryMetric is a measurement and the bounds
                              that it must stay within.
                            properties:
                              compare:
                                description: |-
                                  compare also judges the canary against the primary, every few seconds. {} gives the defaults.
                                  It needs a built-in metric, or a MetricTemplate that has compare.
                                properties:
                                  above:
                                    description: |-
                                      above is, for a histogram, the value above which a request is bad: in milliseconds for
                                      request-duration, and otherwise in the histogram's unit. It is rounded up to the edge of a bucket.
                                      Defaults to the lowest edge that at most 2% of the primary's requests exceed.
                                    type: number
                                  confidence:
                                    description: confidence is a percentage. Each
                                      verdict is wrong in at most the remaining share
                                      of runs. Defaults to 95.
                                    maximum: 99.9999
                                    minimum: 80
                                    type: number
                                  onUnproven:
                                    description: |-
                                      onUnproven is what happens when proofTimeout runs out: hold (the default) alerts and waits for
                                      proof or approval, pass promotes with a warning, and fail rolls back.
                                    enum:
                                    - ""
                                    - fail
                                    - hold
                                    - pass
                                    type: string
                                  promoteBelow:
                                    description: |-
                                      promoteBelow is a percentage of bad requests. Showing that the canary is below it also allows
                                      promotion, for when there are too few to compare. Defaults to 0.1, and to 1 for a histogram.
                                    exclusiveMinimum: true
                                    maximum: 50
                                    minimum: 0
                                    type: number
                                  promotionTolerance:
                                    description: |-
                                      promotionTolerance is wider than tolerance. Promotion waits until the canary is shown to be
                                      less than this many times worse than the primary. Defaults to twice the tolerance.
                                    maximum: 1000
                                    type: number
                                  proofTimeout:
                                    description: proofTimeout is how long promotion
                                      may wait for proof after the last step. Defaults
                                      to 30m.
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a number and a unit (ms, s,
                                        m or h) with no spaces, such as 30s, 5m or
                                        1h30m
                                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                                  tolerance:
                                    description: |-
                                      tolerance is how many times worse than the primary the canary may be. A release is rolled
                                      back as soon as it is shown to be worse than that. Defaults to 1.5.
                                    maximum: 100
                                    minimum: 1
                                    type: number
                                  warmup:
                                    description: |-
                                      warmup is how long the canary's first requests count towards no verdict. Defaults to analysis.warmup, or else
                                      30s.
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a number and a unit (ms, s,
                                        m or h) with no spaces, such as 30s, 5m or
                                        1h30m
                                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .promotionTolerance
                                  message: must be above tolerance, which is 1.5 by
                                    default
                                  rule: '!has(self.promotionTolerance) || self.promotionTolerance
                                    > (has(self.tolerance) ? self.tolerance : 1.5)'
                              dryRun:
                                description: dryRun has the metric measured and shown,
                                  and never judged.
                                type: boolean
                              errorTimeout:
                                description: errorTimeout overrides analysis.errorTimeout
                                  for this metric.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a number and a unit (ms, s, m or
                                    h) with no spaces, such as 30s, 5m or 1h30m
                                  rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                              interval:
                                description: interval is the span of time that the
                                  query covers. Defaults to 1m.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a number and a unit (ms, s, m or
                                    h) with no spaces, such as 30s, 5m or 1h30m
                                  rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                              minRequests:
                                description: minRequests overrides analysis.minRequests
                                  for this metric.
                                format: int32
                                maximum: 2147483647
                                minimum: 0
                                type: integer
                              name:
                                description: |-
                                  name identifies the metric. request-success-rate (percent) and request-duration (milliseconds)
                                  need no query.
                                type: string
                              onError:
                                description: onError overrides analysis.onError for
                                  this metric.
                                enum:
                                - ""
                                - hold
                                - fail
                                type: string
                              onNoData:
                                description: onNoData overrides analysis.onNoData
                                  for this metric.
                                enum:
                                - ""
                                - fail
                                - hold
                                - pass
                                type: string
                              query:
                                description: query is a PromQL template, sent to the
                                  Canary's metricsServer. Prefer templateRef.
                                type: string
                              templateRef:
                                description: templateRef is the MetricTemplate that
                                  supplies the query and its provider.
                                properties:
                                  name:
                                    description: name is the object's name.
                                    type: string
                                  namespace:
                                    description: namespace is the object's namespace.
                                      Defaults to the Canary's.
                                    type: string
                                required:
                                - name
                                type: object
                              templateVariables:
                                additionalProperties:
                                  type: string
                                description: templateVariables are the values that
                                  the query reads as {{ variables.key }}.
                                type: object
                              threshold:
                                description: |-
                                  threshold is a lower bound for request-success-rate and an upper bound for any other metric.
                                  Prefer thresholdRange, which overrides it.
                                type: number
                              thresholdRange:
                                description: thresholdRange holds the values that
                                  pass.
                                properties:
                                  max:
                                    description: max is the highest value that passes.
                                    type: number
                                  min:
                                    description: min is the lowest value that passes.
                                    type: number
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .min
                                  message: must not be above max, or no value could
                                    pass
                                  rule: '!has(self.min) || !has(self.max) || self.min
                                    <= self.max'
                            required:
                            - name
                            type: object
                          maxItems: 10
                          type: array
                        mirror:
                          description: mirror sends the canary copies of requests,
                            and discards its replies.
                          type: boolean
                        pods:
                          description: |-
                            pods is how many pods the canary has in this step. A weight without match gets more if its share needs them.
                            Defaults to that share of the primary's pods.
                          format: int32
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        webhooks:
                          description: |-
                            webhooks are this step's own. Those of type confirm-traffic-increase and pre-rollout come before its traffic,
                            and those of type rollout are part of its rounds.
                          items:
                            description: CanaryWebhook is an HTTP endpoint that is
                              called, or a Job that is run, at one point in a release.
                            properties:
                              disableTLS:
                                description: disableTLS accepts any certificate from
                                  the server. The connection is still encrypted.
                                type: boolean
                              gateTimeout:
                                description: |-
                                  gateTimeout is how long this webhook may hold the release, if it is one of the confirm types.
                                  The release is then rolled back. Defaults to analysis.gateTimeout.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a number and a unit (ms, s, m or
                                    h) with no spaces, such as 30s, 5m or 1h30m
                                  rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                              headersSecretRef:
                                description: |-
                                  headersSecretRef names a Secret in the Canary's namespace whose keys and values are sent as
                                  request headers. The Secret must have the label haldane.dev/webhook-headers=true.
                                properties:
                                  name:
                                    description: name is the Secret's name.
                                    type: string
                                required:
                                - name
                                type: object
                              job:
                                description: |-
                                  job is run in place of a call to url, once for each step of a run. If it fails, the release is
                                  rolled back whatever the threshold.
                                properties:
                                  cronJobRef:
                                    description: |-
                                      cronJobRef names a CronJob in the Canary's namespace whose jobTemplate is used.
                                      The CronJob must have the label haldane.dev/job-hook=true, and may be suspended.
                                    properties:
                                      name:
                                        description: name is the CronJob's.
                                        maxLength: 52
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  fromRevision:
                                    description: |-
                                      fromRevision runs another command in a pod of the revision being released: with its image, env, volumes and
                                      service account. It needs a controller with -job-hooks=all, and the label haldane.dev/job-hook=true on the
                                      target.
                                    properties:
                                      args:
                                        description: args replaces the container's
                                          args.
                                        items:
                                          type: string
                                        minItems: 1
                                        type: array
                                      command:
                                        description: command replaces the container's
                                          command, and its args too.
                                        items:
                                          type: string
                                        minItems: 1
                                        type: array
                                      container:
                                        description: container names the one to run.
                                          It may be left out if the template has only
                                          one.
                                        type: string
                                      labels:
                                        additionalProperties:
                                          type: string
                                        description: labels are given to the pod.
                                          It has none of the template's, by which
                                          Services would send it requests.
                                        type: object
                                    type: object
                                    x-kubernetes-validations:
                                    - fieldPath: .command
                                      message: set command or args, or the Job would
                                        start the app itself
                                      reason: FieldValueRequired
                                      rule: has(self.command) || has(self.args)
                                  spec:
                                    description: |-
                                      spec is the spec of a batch/v1 Job. Its pods are confined: they get no token, Secret, ConfigMap,
                                      volume claim or part of the host. It needs a controller with -job-hooks=all.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of spec, cronJobRef and
                                    fromRevision
                                  rule: '[has(self.spec), has(self.cronJobRef), has(self.fromRevision)].filter(set,
                                    set).size() == 1'
                              metadata:
                                additionalProperties:
                                  type: string
                                description: metadata is passed to the endpoint in
                                  the request body.
                                type: object
                              muteAlert:
                                description: muteAlert drops the alert that is sent
                                  when this webhook makes the release wait.
                                type: boolean
                              name:
                                description: name identifies the webhook in events
                                  and status.
                                type: string
                              retries:
                                description: |-
                                  retries is how many more attempts to make after one fails for a reason that may pass.
                                  For a job it is the backoffLimit.
                                format: int32
                                maximum: 2147483647
                                minimum: 0
                                type: integer
                              timeout:
                                description: timeout limits each attempt. Defaults
                                  to 10s. For a job it limits all attempts together,
                                  and defaults to 10m.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a number and a unit (ms, s, m or
                                    h) with no spaces, such as 30s, 5m or 1h30m
                                  rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                              type:
                                description: type is the point in the release at which
                                  to call it. Defaults to rollout.
                                enum:
                                - ""
                                - confirm-rollout
                                - pre-start
                                - pre-rollout
                                - rollout
                                - confirm-traffic-increase
                                - confirm-promotion
                                - post-rollout
                                - rollback
                                - event
                                type: string
                              url:
                                description: url receives a POST with a JSON body.
                                  A 2xx reply is a success.
                                maxLength: 8192
                                type: string
                                x-kubernetes-validations:
                                - message: must be a URL that starts with http://
                                    or https://
                                  rule: self.matches('(?i)^https?://.')
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .url
                              message: set url or job
                              reason: FieldValueRequired
                              rule: has(self.url) || has(self.job)
                            - fieldPath: .job
                              message: a hook with a job takes only name, type, timeout
                                and retries
                              rule: '!has(self.job) || !(has(self.url) || has(self.metadata)
                                || has(self.headersSecretRef) || has(self.disableTLS)
                                || has(self.gateTimeout) || has(self.muteAlert))'
                            - fieldPath: .type
                              message: a hook with a job must be pre-start, pre-rollout,
                                rollout or post-rollout
                              rule: '!has(self.job) || !has(self.type) || size(self.type)
                                == 0 || self.type in [''pre-start'', ''pre-rollout'',
                                ''rollout'', ''post-rollout'']'
                            - fieldPath: .job
                              message: 'a pre-start hook runs a Job: set job, or use
                                confirm-rollout to call a URL'
                              reason: FieldValueRequired
                              rule: has(self.job) || !has(self.type) || self.type
                                != 'pre-start'
                          maxItems: 10
                          type: array
                        weight:
                          description: |-
                            weight is the canary's percentage of traffic. It may repeat an earlier one, or be lower.
                            With match it is a percentage of the matching requests, and defaults to 100.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .weight
                        message: 'a step either mirrors requests or routes them: make
                          them two steps, and set the share that is copied in analysis.mirrorWeight'
                        reason: FieldValueForbidden
                        rule: '!has(self.mirror) || !self.mirror || !has(self.weight)
                          || self.weight == 0'
                      - fieldPath: .weight
                        message: 'at 0 no matching request reaches the canary: remove
                          weight to send it all of them'
                        rule: '!has(self.match) || !has(self.weight) || self.weight
                          > 0 || (has(self.mirror) && self.mirror)'
                      - fieldPath: .webhooks
                        message: 'a step''s hooks must be confirm-traffic-increase,
                          pre-rollout or rollout: move any other to analysis.webhooks'
                        rule: '!has(self.webhooks) || self.webhooks.all(h, !has(h.type)
                          || size(h.type) == 0 || h.type in [''confirm-traffic-increase'',
                          ''pre-rollout'', ''rollout''])'
                      - fieldPath: .metrics
                        message: 'compare gathers its evidence over the whole run:
                          move that metric to analysis.metrics'
                        rule: '!has(self.metrics) || self.metrics.all(m, !has(m.compare))'
                    maxItems: 50
                    minItems: 1
                    type: array
                  threshold:
                    description: |-
                      threshold is how many failed rounds of checks roll a release back. 0 counts as 1.
                      It is required without policyRef. With it, 0 leaves the policy's.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  warmup:
                    description: warmup delays the first round of checks, so that
                      a cold start is not judged.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  watch:
                    description: watch is how long the primary is judged after a promotion.
                      If it fails, the promotion is undone.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit (ms, s, m or h) with no
                        spaces, such as 30s, 5m or 1h30m
                      rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                  webhooks:
                    description: webhooks are HTTP endpoints or Jobs that gate, test
                      or hear about a release.
                    items:
                      description: CanaryWebhook is an HTTP endpoint that is called,
                        or a Job that is run, at one point in a release.
                      properties:
                        disableTLS:
                          description: disableTLS accepts any certificate from the
                            server. The connection is still encrypted.
                          type: boolean
                        gateTimeout:
                          description: |-
                            gateTimeout is how long this webhook may hold the release, if it is one of the confirm types.
                            The release is then rolled back. Defaults to analysis.gateTimeout.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number and a unit (ms, s, m or h) with
                              no spaces, such as 30s, 5m or 1h30m
                            rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                        headersSecretRef:
                          description: |-
                            headersSecretRef names a Secret in the Canary's namespace whose keys and values are sent as
                            request headers. The Secret must have the label haldane.dev/webhook-headers=true.
                          properties:
                            name:
                              description: name is the Secret's name.
                              type: string
                          required:
                          - name
                          type: object
                        job:
                          description: |-
                            job is run in place of a call to url, once for each step of a run. If it fails, the release is
                            rolled back whatever the threshold.
                          properties:
                            cronJobRef:
                              description: |-
                                cronJobRef names a CronJob in the Canary's namespace whose jobTemplate is used.
                                The CronJob must have the label haldane.dev/job-hook=true, and may be suspended.
                              properties:
                                name:
                                  description: name is the CronJob's.
                                  maxLength: 52
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            fromRevision:
                              description: |-
                                fromRevision runs another command in a pod of the revision being released: with its image, env, volumes and
                                service account. It needs a controller with -job-hooks=all, and the label haldane.dev/job-hook=true on the
                                target.
                              properties:
                                args:
                                  description: args replaces the container's args.
                                  items:
                                    type: string
                                  minItems: 1
                                  type: array
                                command:
                                  description: command replaces the container's command,
                                    and its args too.
                                  items:
                                    type: string
                                  minItems: 1
                                  type: array
                                container:
                                  description: container names the one to run. It
                                    may be left out if the template has only one.
                                  type: string
                                labels:
                                  additionalProperties:
                                    type: string
                                  description: labels are given to the pod. It has
                                    none of the template's, by which Services would
                                    send it requests.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .command
                                message: set command or args, or the Job would start
                                  the app itself
                                reason: FieldValueRequired
                                rule: has(self.command) || has(self.args)
                            spec:
                              description: |-
                                spec is the spec of a batch/v1 Job. Its pods are confined: they get no token, Secret, ConfigMap,
                                volume claim or part of the host. It needs a controller with -job-hooks=all.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of spec, cronJobRef and fromRevision
                            rule: '[has(self.spec), has(self.cronJobRef), has(self.fromRevision)].filter(set,
                              set).size() == 1'
                        metadata:
                          additionalProperties:
                            type: string
                          description: metadata is passed to the endpoint in the request
                            body.
                          type: object
                        muteAlert:
                          description: muteAlert drops the alert that is sent when
                            this webhook makes the release wait.
                          type: boolean
                        name:
                          description: name identifies the webhook in events and status.
                          type: string
                        retries:
                          description: |-
                            retries is how many more attempts to make after one fails for a reason that may pass.
                            For a job it is the backoffLimit.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        timeout:
                          description: timeout limits each attempt. Defaults to 10s.
                            For a job it limits all attempts together, and defaults
                            to 10m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number and a unit (ms, s, m or h) with
                              no spaces, such as 30s, 5m or 1h30m
                            rule: self.matches('^(([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+|[0-9]+(min|minute|sec|second)s?)$')
                        type:
                          description: type is the point in the release at which to
                            call it. Defaults to rollout.
                          enum:
                          - ""
                          - confirm-rollout
                          - pre-start
                          - pre-rollout
                          - rollout
                          - confirm-traffic-increase
                          - confirm-promotion
                          - post-rollout
                          - rollback
                          - event
                          type: string
                        url:
                          description: url receives a POST with a JSON body. A 2xx
                            reply is a success.
                          maxLength: 8192
                          type: string
                          x-kubernetes-validations:
                          - message: must be a URL that starts with http:// or https://
                            rule: self.matches('(?i)^https?://.')
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .url
                        message: set url or job
                        reason: FieldValueRequired
                        rule: has(self.url) || has(self.job)
                      - fieldPath: .job
                        message: a hook with a job takes only name, type, timeout
                          and retries
                        rule: '!has(self.job) || !(has(self.url) || has(self.metadata)
                          || has(self.headersSecretRef) || has(self.disableTLS) ||
                          has(self.gateTimeout) || has(self.muteAlert))'
                      - fieldPath: .type
                        message: a hook with a job must be pre-start, pre-rollout,
                          rollout or post-rollout
                        rule: '!has(self.job) || !has(self.type) || size(self.type)
                          == 0 || self.type in [''pre-start'', ''pre-rollout'', ''rollout'',
                          ''post-rollout'']'
                      - fieldPath: .job
                        message: 'a pre-start hook runs a Job: set job, or use confirm-rollout
                          to call a URL'
                        reason: FieldValueRequired
                        rule: has(self.job) || !has(self.type) || self.type != 'pre-start'
                    maxItems: 256
                    type: array
                type: object
                x-kubernetes-validations:
                - message: set only one of steps, iterations, stepWeight and stepWeights
                  rule: '[has(self.steps), has(self.iterations), has(self.stepWeight),
                    has(self.stepWeights)].filter(set, set).size() <= 1'
                - fieldPath: .manualGates.atWeights
                  message: with steps, set approve on a step
                  reason: FieldValueForbidden
                  rule: '!has(self.steps) || !has(self.manualGates) || !has(self.manualGates.atWeights)'
                - fieldPath: .mirror
                  message: with steps, set mirror on a step
                  reason: FieldValueForbidden
                  rule: '!has(self.steps) || !has(self.mirror) || !self.mirror'
                - fieldPath: .finishEarly
                  message: 'it would skip the steps'' own durations, checks and approvals:
                    remove it, or use stepWeights'
                  reason: FieldValueForbidden
                  rule: '!has(self.steps) || !has(self.finishEarly) || !self.finishEarly'
                - fieldPath: .manualGates.atWeights
                  message: 'a release with iterations has no weights: use beforePromotion'
                  reason: FieldValueForbidden
                  rule: '!has(self.iterations) || !has(self.manualGates) || !has(self.manualGates.atWeights)'
              locked:
                description: |-
                  locked lists the fields of analysis that a Canary cannot override, whether or not the policy sets them.
                  Any of steps, iterations, stepWeight and stepWeights locks all four, and maxWeight. A Canary can still add to
                  locked metrics, webhooks and alerts. With anything locked, its skipAnalysis has no effect.
                items:
                  enum:
                  - interval
                  - threshold
                  - steps
                  - watch
                  - rollbackWindow
                  - iterations
                  - stepWeight
                  - maxWeight
                  - stepWeights
                  - stepWeightPromotion
                  - primaryReadyThreshold
                  - canaryReadyThreshold
                  - mirror
                  - mirrorWeight
                  - match
                  - sessionAffinity
                  - metrics
                  - alerts
                  - webhooks
                  - manualGates
                  - warmup
                  - finishEarly
                  - minRequests
                  - evidenceTimeout
                  - onNoData
                  - onError
                  - errorTimeout
                  - gateTimeout
                  - holdAlertAfter
                  type: string
                maxItems: 64
                type: array
            required:
            - analysis
            type: object
            x-kubernetes-validations:
            - fieldPath: .analysis.stepWeight
              message: must be at least 1, or the release never advances
              rule: '!has(self.analysis.stepWeight) || self.analysis.stepWeight !=
                0'
            - fieldPath: .analysis.stepWeights
              message: must start with a weight of at least 1, such as [5, 25, 50]
              rule: '!has(self.analysis.stepWeights) || (size(self.analysis.stepWeights)
                > 0 && self.analysis.stepWeights[0] != 0)'
            - fieldPath: .analysis.iterations
              message: must be at least 1
              rule: '!has(self.analysis.iterations) || self.analysis.iterations !=
                0'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
