# features: {Splits:true Matches:false Mirrors:true Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider traefik: remove it
# notes: spec.service.rewrite has no effect with provider traefik: remove it
# notes: spec.service.headers has no effect with provider traefik: remove it
# notes: spec.service.corsPolicy has no effect with provider traefik: remove it
# blocks: spec.service.match cannot be expressed in a TraefikService: move it to your IngressRoute
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  weighted:
    services:
    - name: web-primary
      namespace: shop
      port: 80
      weight: 70
    - name: web-canary
      namespace: shop
      port: 80
      weight: 30
