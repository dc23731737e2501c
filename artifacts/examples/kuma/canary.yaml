# Haldane makes a TrafficRoute. That is in no namespace, so only a hand-back deletes it.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: orders, namespace: kuma-demo}
spec:
  provider: kuma
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: orders}
  service: {port: 80, targetPort: http, appProtocol: http}
  analysis:
    interval: 1m
    threshold: 3
    stepWeight: 10
    maxWeight: 50
    metrics:
      - name: request-success-rate
        thresholdRange: {min: 99}
