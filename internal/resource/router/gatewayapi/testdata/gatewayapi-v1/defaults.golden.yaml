# features: {Splits:true Matches:true Mirrors:true Sticks:true}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: gateway.networking.k8s.io/v1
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
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replaceFullPath: /v2
          type: ReplaceFullPath
    - cors:
        allowOrigins:
        - '*'
        maxAge: 5
      type: CORS
    matches:
    - headers:
      - name: x-app
        type: Exact
        value: ios
      - name: x-tier
        type: RegularExpression
        value: gold|silver
      method: POST
      path:
        type: Exact
        value: /api
      queryParams:
      - name: lang
        type: RegularExpression
        value: en.*
      - name: v
        type: Exact
        value: "2"
    - path:
        type: RegularExpression
        value: /items/[0-9]+
    - method: GET
      path:
        type: PathPrefix
        value: /
