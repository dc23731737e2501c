# The least that every router can work with.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service:
    port: 80
    gatewayRefs: [{name: public}]
  analysis: {interval: 1m, threshold: 5, stepWeight: 10}
