# The platform team writes this once, for Canaries in every namespace.
apiVersion: haldane.dev/v1alpha1
kind: CanaryPolicy
metadata: {name: qa-first}
spec:
  # A Canary can add checks and bring its own steps. It cannot soften these checks.
  locked: [metrics, threshold, onNoData, onError, minRequests]
  analysis:
    interval: 30s
    threshold: 3
    steps:
      # Only QA reaches the new version, until someone sends `kubectl haldane approve web`.
      - {match: [{headers: {x-qa: {exact: "1"}}}], pods: 1, approve: true}
      - {weight: 5, duration: 2m}
      - {weight: 50, duration: 20m}
    # The checks go on in production, and a failure undoes the promotion.
    watch: 30m
    # A revert to either of the two revisions before goes straight to production.
    rollbackWindow: {revisions: 2}
    metrics:
      - {name: request-success-rate, thresholdRange: {min: 99}}
      - {name: request-duration, thresholdRange: {max: 500}}
