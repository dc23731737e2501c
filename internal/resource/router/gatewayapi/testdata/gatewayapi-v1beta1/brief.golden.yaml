# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.timeout has no effect with provider gatewayapi:v1beta1: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: gateway.networking.k8s.io/v1beta1
kind: HTTPRoute
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 70
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 30
    matches:
    - path:
        type: PathPrefix
        value: /
