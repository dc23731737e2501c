# features: {Splits:true Matches:false Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: kuma.io/v1alpha1
kind: TrafficRoute
mesh: default
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  labels:
    app: web
    team: checkout
  name: web
spec:
  conf:
    split:
    - destination:
        kuma.io/service: web-primary_shop_svc_80
      weight: 70
    - destination:
        kuma.io/service: web-canary_shop_svc_80
      weight: 30
  destinations:
  - match:
      kuma.io/service: web_shop_svc_80
  sources:
  - match:
      kuma.io/service: '*'
