# Blue/green of a DaemonSet, with a share of the requests mirrored.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: DaemonSet, name: web}
  service:
    port: 80
    gatewayRefs: [{name: public}]
  analysis: {interval: 1m, threshold: 5, iterations: 3, mirror: true, mirrorWeight: 25}
