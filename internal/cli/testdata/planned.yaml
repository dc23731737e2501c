# A Canary at rest that has a policy with steps, a watch and a rollback window. Tests move it on from here.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web, namespace: shop, generation: 1}
spec:
  provider: gatewayapi:v1
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service: {port: 80}
  policyRef: {name: standard}
  analysis:
    interval: 30s
    metrics: [{name: queue, query: sum(queue), thresholdRange: {max: 10}}]
status:
  observedGeneration: 1
  phase: Succeeded
  message: revision v2 was promoted
  revision: v2
  promotedRevision: v2
  takenRevision: v2
  previousRevision: v1
  earlierRevisions: [{revision: v0, rejection: Undone}, {revision: v1}]
  history:
    - {id: 1, revision: v1, images: ["web:1"], outcome: PromotedWithoutAnalysis, command: rollback-window,
      reason: brought back within the rollback window}
    - {id: 2, revision: v2, images: ["web:2"], outcome: Promoted, reason: it passed its analysis}
  plan:
    id: abc
    generation: 1
    policy: standard
    locked: [metrics, steps, onNoData]
    origins:
      - {field: interval, from: Canary, overrides: true}
      - {field: steps, from: CanaryPolicy}
      - {field: watch, from: CanaryPolicy}
      - {field: rollbackWindow, from: CanaryPolicy}
      - {field: metrics, name: request-success-rate, from: CanaryPolicy}
      - {field: metrics, name: queue, from: Canary}
    analysis:
      interval: 30s
      threshold: 3
      watch: 30m
      rollbackWindow: {revisions: 2}
      metrics:
        - {name: request-success-rate, thresholdRange: {min: 99}}
        - {name: queue, query: sum(queue), thresholdRange: {max: 10}}
      steps:
        - {mirror: true}
        - {match: [{headers: {x-qa: {exact: "1"}}}], pods: 1, approve: true}
        - {weight: 50, duration: 20m, metrics: [{name: orders, query: sum(orders), thresholdRange: {min: 1}}]}
        - weight: 10
          duration: 2m
          webhooks: [{name: ticket, type: confirm-traffic-increase, url: "http://gate"}]
