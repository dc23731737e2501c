# features: {Splits:true Matches:false Mirrors:true Sticks:false}
# notes: spec.service.gatewayRefs has no effect with provider traefik: remove it
# notes: spec.service.headers has no effect with provider traefik: remove it
# notes: spec.analysis.sessionAffinity has no effect with provider traefik: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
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
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary:primary=kept Expired:canary=old}}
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
