# Nothing in a member names its group. These times suit a Prometheus that scrapes every second:
# with the usual 15 s or more, make every interval 1m.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: api
  namespace: store
spec:
  provider: traefik
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  service: {port: 80, targetPort: http}
  analysis:
    interval: 5s
    threshold: 2
    stepWeights: [25, 50]
    metrics:
      - name: request-success-rate
        interval: 5s
        thresholdRange: {min: 99}
---
# A queue consumer has no Service. Its weight is a share of its pods.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: worker
  namespace: store
spec:
  provider: replicas
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  autoscalerRef: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: worker}
  analysis:
    interval: 5s
    threshold: 2
    stepWeights: [50]
    metrics:
      - name: failed-jobs
        thresholdRange: {max: 0.1} # a second
        query: sum(rate(jobs_failed_total{namespace="store", app="worker"}[5s])) or vector(0)
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: web
  namespace: store
spec:
  provider: traefik
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service: {port: 80, targetPort: http}
  analysis:
    interval: 5s
    threshold: 2
    stepWeights: [25, 50]
    metrics:
      - name: request-success-rate
        interval: 5s
        thresholdRange: {min: 99}
