# features: {Splits:true Matches:false Mirrors:true Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider traefik: remove it
# blocks: spec.service.match cannot be expressed in a TraefikService: move it to your IngressRoute
# blocks: spec.analysis.match needs your IngressRoute, since a TraefikService cannot match: name it in spec.routeRefs
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
      weight: 100
--- # {CanaryWeight:100 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
    - name: web-canary
      namespace: shop
      port: 80
      weight: 100
