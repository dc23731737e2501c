# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.gatewayRefs has no effect with provider istio: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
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
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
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
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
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
  - headers:
      response:
        add:
          x-team: checkout
    match:
    - headers:
        Cookie:
          regex: ^(.*; *)?canary=new *(;.*)?$
    route:
    - destination:
        host: web-primary
      weight: 0
    - destination:
        host: web-canary
      weight: 100
  - headers:
      response:
        add:
          x-team: checkout
    match:
    - headers:
        Cookie:
          regex: ^(.*; *)?primary=kept *(;.*)?$
    route:
    - destination:
        host: web-primary
      weight: 100
    - destination:
        host: web-canary
      weight: 0
  - headers:
      response:
        add:
          x-team: checkout
    route:
    - destination:
        host: web-primary
      headers:
        response:
          add:
            Set-Cookie: primary=kept; Max-Age=90; Domain=example.com; HttpOnly; Partitioned;
              Path=/shop; SameSite=None; Secure
      weight: 70
    - destination:
        host: web-canary
      headers:
        response:
          add:
            Set-Cookie: canary=new; Max-Age=3600; Domain=example.com; HttpOnly; Partitioned;
              Path=/shop; SameSite=None; Secure
      weight: 30
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary:primary=kept Expired:canary=old}}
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
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary:primary=kept Expired:canary=old}}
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
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary:primary=kept Expired:canary=old}}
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
  - headers:
      response:
        add:
          x-team: checkout
    match:
    - headers:
        Cookie:
          regex: ^(.*; *)?canary=old *(;.*)?$
    route:
    - destination:
        host: web-primary
      headers:
        response:
          add:
            Set-Cookie: canary=old; Max-Age=-1; Domain=example.com; HttpOnly; Partitioned;
              Path=/shop; SameSite=None; Secure
      weight: 100
    - destination:
        host: web-canary
      weight: 0
  - headers:
      response:
        add:
          x-team: checkout
    route:
    - destination:
        host: web-primary
      weight: 100
    - destination:
        host: web-canary
      weight: 0
