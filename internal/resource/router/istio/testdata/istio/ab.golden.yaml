# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.gatewayRefs has no effect with provider istio: remove it
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
  - match:
    - headers:
        user-agent:
          prefix: Shop/2.0 (beta)
        x-user:
          regex: .*@example\.com
      uri:
        prefix: /shop
    - headers:
        user-agent:
          prefix: Shop/2.0 (beta)
        x-user:
          regex: .*@example\.com
    - headers:
        cookie:
          regex: ^(.*; )?beta=1(;.*)?$
      queryParams:
        beta:
          exact: "1"
        lang:
          prefix: en
      uri:
        prefix: /shop
    - headers:
        cookie:
          regex: ^(.*; )?beta=1(;.*)?$
      queryParams:
        beta:
          exact: "1"
        lang:
          prefix: en
    route:
    - destination:
        host: web-primary
      weight: 100
    - destination:
        host: web-canary
      weight: 0
  - match:
    - uri:
        prefix: /shop
    - headers:
        x-app:
          exact: ios
        x-tier:
          exact: gold
    route:
    - destination:
        host: web-primary
      weight: 100
--- # {CanaryWeight:100 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
--- # {CanaryWeight:100 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
--- # {CanaryWeight:100 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
  - match:
    - headers:
        user-agent:
          prefix: Shop/2.0 (beta)
        x-user:
          regex: .*@example\.com
      uri:
        prefix: /shop
    - headers:
        user-agent:
          prefix: Shop/2.0 (beta)
        x-user:
          regex: .*@example\.com
    - headers:
        cookie:
          regex: ^(.*; )?beta=1(;.*)?$
      queryParams:
        beta:
          exact: "1"
        lang:
          prefix: en
      uri:
        prefix: /shop
    - headers:
        cookie:
          regex: ^(.*; )?beta=1(;.*)?$
      queryParams:
        beta:
          exact: "1"
        lang:
          prefix: en
    route:
    - destination:
        host: web-primary
      weight: 0
    - destination:
        host: web-canary
      weight: 100
  - match:
    - uri:
        prefix: /shop
    - headers:
        x-app:
          exact: ios
        x-tier:
          exact: gold
    route:
    - destination:
        host: web-primary
      weight: 100
