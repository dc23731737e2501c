# features: {Splits:true Matches:true Mirrors:true Sticks:true}
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
      weight: 100
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 0
    matches:
    - headers:
      - name: user-agent
        type: RegularExpression
        value: ^Shop/2\.0 \(beta\).*$
      - name: x-user
        type: RegularExpression
        value: ^.*@example\.com$
      path:
        type: PathPrefix
        value: /shop
    - headers:
      - name: user-agent
        type: RegularExpression
        value: ^Shop/2\.0 \(beta\).*$
      - name: x-user
        type: RegularExpression
        value: ^.*@example\.com$
      path:
        type: PathPrefix
        value: /
    - headers:
      - name: cookie
        type: RegularExpression
        value: ^(.*; )?beta=1(;.*)?$
      path:
        type: PathPrefix
        value: /shop
      queryParams:
      - name: beta
        type: Exact
        value: "1"
      - name: lang
        type: RegularExpression
        value: ^en.*$
    - headers:
      - name: cookie
        type: RegularExpression
        value: ^(.*; )?beta=1(;.*)?$
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: beta
        type: Exact
        value: "1"
      - name: lang
        type: RegularExpression
        value: ^en.*$
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 100
    matches:
    - path:
        type: PathPrefix
        value: /shop
    - headers:
      - name: x-app
        type: Exact
        value: ios
      - name: x-tier
        type: Exact
        value: gold
      path:
        type: PathPrefix
        value: /
--- # {CanaryWeight:100 Mirror:false Cookies:{Canary: Primary: Expired:}}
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
      weight: 0
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 100
    matches:
    - headers:
      - name: user-agent
        type: RegularExpression
        value: ^Shop/2\.0 \(beta\).*$
      - name: x-user
        type: RegularExpression
        value: ^.*@example\.com$
      path:
        type: PathPrefix
        value: /shop
    - headers:
      - name: user-agent
        type: RegularExpression
        value: ^Shop/2\.0 \(beta\).*$
      - name: x-user
        type: RegularExpression
        value: ^.*@example\.com$
      path:
        type: PathPrefix
        value: /
    - headers:
      - name: cookie
        type: RegularExpression
        value: ^(.*; )?beta=1(;.*)?$
      path:
        type: PathPrefix
        value: /shop
      queryParams:
      - name: beta
        type: Exact
        value: "1"
      - name: lang
        type: RegularExpression
        value: ^en.*$
    - headers:
      - name: cookie
        type: RegularExpression
        value: ^(.*; )?beta=1(;.*)?$
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: beta
        type: Exact
        value: "1"
      - name: lang
        type: RegularExpression
        value: ^en.*$
    - headers:
      - name: cookie
        type: RegularExpression
        value: ^(.*; )?beta=1(;.*)?$
      - name: x-app
        type: Exact
        value: ios
      - name: x-tier
        type: Exact
        value: gold
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: beta
        type: Exact
        value: "1"
      - name: lang
        type: RegularExpression
        value: ^en.*$
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 100
    matches:
    - path:
        type: PathPrefix
        value: /shop
    - headers:
      - name: x-app
        type: Exact
        value: ios
      - name: x-tier
        type: Exact
        value: gold
      path:
        type: PathPrefix
        value: /
