# The one object that you add. `kubectl haldane init shop-web` writes one like it.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop-web, namespace: paas-demo}
spec:
  provider: traefik
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-web}
  autoscalerRef: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: shop-web}
  routeRefs:
    - {kind: IngressRoute, name: shop-web-http-80-5000}
  service: {port: 80}
  analysis:
    interval: 1m
    threshold: 3
    stepWeights: [5, 10, 25, 50]
    metrics:
      - name: request-success-rate
        thresholdRange: {min: 99}
