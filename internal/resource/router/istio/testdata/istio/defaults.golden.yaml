# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.gatewayRefs has no effect with provider istio: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web-primary
  namespace: shop
spec:
  host: web-primary
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web-canary
  namespace: shop
spec:
  host: web-canary
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  gateways:
  - mesh
  hosts:
  - web
  http:
  - corsPolicy:
      allowOrigin:
      - '*'
    headers:
      request: {}
      response: {}
    match:
    - headers:
        x-app:
          exact: ios
        x-tier:
          regex: gold|silver
      method:
        exact: POST
      queryParams:
        lang:
          regex: en.*
        v:
          exact: "2"
      uri:
        exact: /api
    - uri:
        regex: /items/[0-9]+
    - method:
        exact: GET
    retries: {}
    rewrite:
      uri: /v2
    route:
    - destination:
        host: web-primary
      weight: 70
    - destination:
        host: web-canary
      weight: 30
