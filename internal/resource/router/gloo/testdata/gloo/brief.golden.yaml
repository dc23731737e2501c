# features: {Splits:true Matches:true Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: gloo.solo.io/v1
kind: Upstream
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: shop-web-primaryupstream-80
  namespace: shop
spec:
  kube:
    selector:
      app: web-primary
    serviceName: web-primary
    serviceNamespace: shop
    servicePort: 80
  useHttp2: true
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: gloo.solo.io/v1
kind: Upstream
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: shop-web-canaryupstream-80
  namespace: shop
spec:
  kube:
    selector:
      app: web
    serviceName: web-canary
    serviceNamespace: shop
    servicePort: 80
  useHttp2: true
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: gateway.solo.io/v1
kind: RouteTable
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  routes:
  - inheritablePathMatchers: true
    matchers:
    - headers:
      - name: X-A
        value: b
      - name: x-c
        regex: true
        value: ^d\..*$
    - queryParameters:
      - name: q
        regex: true
        value: e|f
    routeAction:
      multi:
        destinations:
        - destination:
            upstream:
              name: shop-web-primaryupstream-80
              namespace: shop
          weight: 70
        - destination:
            upstream:
              name: shop-web-canaryupstream-80
              namespace: shop
          weight: 30
  - inheritablePathMatchers: true
    routeAction:
      multi:
        destinations:
        - destination:
            upstream:
              name: shop-web-primaryupstream-80
              namespace: shop
          weight: 100
        - destination:
            upstream:
              name: shop-web-canaryupstream-80
              namespace: shop
          weight: 0
