# A new template goes to one pod of the four, then to two, and then to all. If the check fails,
# those pods go back to the promoted revision, each with its own volume.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: store
  namespace: archive
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: store}
  # Without this, deleting the Canary leaves a partition that lets no pod be updated.
  analysis:
    interval: 1m
    threshold: 2
    stepWeights: [25, 50]
    metrics:
      - name: errors-per-second
        thresholdRange: {max: 0.1}
        query: |
          sum(rate(http_request_duration_seconds_count{namespace="{{ namespace }}", pod=~"{{ updatedPods }}", status=~"5.."}[{{ interval }}]))
