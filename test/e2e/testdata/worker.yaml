apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: app
          image: e2e.invalid/app:e2e
          env: [{name: VERSION, value: "1"}]
---
# The query stands for the length of a queue.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: mailer}
spec:
  scaleTargetRef: {name: mailer}
  maxReplicaCount: 10
  pollingInterval: 1
  cooldownPeriod: 1
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {policies: [{type: Pods, value: 10, periodSeconds: 1}]}
        scaleDown: {stabilizationWindowSeconds: 1, policies: [{type: Pods, value: 10, periodSeconds: 1}]}
  triggers:
    - type: prometheus
      metadata: {serverAddress: "http://prometheus.infra:9090", threshold: "10", query: vector(40)}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: mailer}
spec:
  provider: replicas
  metricsServer: http://prometheus.infra:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: mailer}
  autoscalerRef: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: mailer, optionalTriggers: ["0"]}
  analysis:
    interval: 1s
    threshold: 1
    stepWeights: [10, 25, 50]
    manualGates: {atWeights: [10, 25, 50]}
    metrics:
      - {name: failed-jobs, query: vector(0), thresholdRange: {max: 1}}
