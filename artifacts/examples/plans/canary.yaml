# All that the app's team writes. The analysis is in policy.yaml.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web, namespace: plans-demo}
spec:
  provider: traefik
  metricsServer: http://prometheus.monitoring:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  routeRefs: [{kind: IngressRoute, name: web}]
  service: {port: 80, targetPort: http}
  policyRef: {name: qa-first}
