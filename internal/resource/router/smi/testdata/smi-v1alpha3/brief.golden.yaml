# features: {Splits:true Matches:false Mirrors:false Sticks:false}
# notes: spec.service.gateways has no effect with provider smi:v1alpha3: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: split.smi-spec.io/v1alpha3
kind: TrafficSplit
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  backends:
  - service: web-canary
    weight: 30
  - service: web-primary
    weight: 70
  service: web
