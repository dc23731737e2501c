# features: {Splits:true Matches:false Mirrors:true Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider traefik: remove it
--- # {CanaryWeight:0 Mirror:true Cookies:{Canary: Primary: Expired:}}
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  mirroring:
    mirrors:
    - name: web-canary
      namespace: shop
      percent: 25
      port: 80
    name: web-primary
    namespace: shop
    port: 80
