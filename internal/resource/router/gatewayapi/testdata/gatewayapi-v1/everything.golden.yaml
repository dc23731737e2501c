# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.gateways has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.delegation has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.retries has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.trafficPolicy has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.meshName has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.backends has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.match[0].name has no effect with provider gatewayapi:v1: remove it
# notes: spec.service.corsPolicy.allowOrigins has no effect with provider gatewayapi:v1: list the origins in allowOrigin
# notes: spec.ingressRef has no effect with provider gatewayapi:v1: remove it
# notes: spec.routeRef has no effect with provider gatewayapi:v1: remove it
# notes: spec.upstreamRef has no effect with provider gatewayapi:v1: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    example.com/owner: checkout
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  labels:
    app: store
    team: checkout
  name: store
  namespace: shop
spec:
  hostnames:
  - shop.example.com
  - '*.shop.example.com'
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
    port: 443
    sectionName: https
  - group: ""
    kind: Service
    name: store
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: interceptor
      namespace: keda
      port: 8080
      weight: 0
    - group: ""
      kind: Service
      name: store-canary
      port: 8080
      weight: 100
    filters:
    - requestHeaderModifier:
        add:
        - name: x-a
          value: "1"
        - name: x-b
          value: "2"
        remove:
        - x-debug
        - cookie
        set:
        - name: x-c
          value: "3"
        - name: x-d
          value: "4"
      type: RequestHeaderModifier
    - responseHeaderModifier:
        add:
        - name: x-e
          value: "5"
        remove:
        - server
        set:
        - name: x-f
          value: "6"
      type: ResponseHeaderModifier
    - type: URLRewrite
      urlRewrite:
        hostname: store.internal
        path:
          replacePrefixMatch: /v2
          type: ReplacePrefixMatch
    - requestMirror:
        backendRef:
          group: ""
          kind: Service
          name: audit
          port: 80
      type: RequestMirror
    - requestMirror:
        backendRef:
          group: multicluster.x-k8s.io
          kind: ServiceImport
          name: lab
          namespace: labs
      type: RequestMirror
    - cors:
        allowCredentials: true
        allowHeaders:
        - authorization
        allowMethods:
        - GET
        - POST
        allowOrigins:
        - https://example.com
        exposeHeaders:
        - x-total
        maxAge: 172800
      type: CORS
    matches:
    - headers:
      - name: x-canary
        type: Exact
        value: "yes"
      - name: Cookie
        type: RegularExpression
        value: ^(.*; *)?canary=new *(;.*)?$
      path:
        type: PathPrefix
        value: /cart
    timeouts:
      backendRequest: 500ms
      request: 1m30s
  - backendRefs:
    - group: ""
      kind: Service
      name: interceptor
      namespace: keda
      port: 8080
      weight: 70
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=new; Max-Age=86400
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: store-canary
      port: 8080
      weight: 30
    filters:
    - requestHeaderModifier:
        add:
        - name: x-a
          value: "1"
        - name: x-b
          value: "2"
        remove:
        - x-debug
        - cookie
        set:
        - name: x-c
          value: "3"
        - name: x-d
          value: "4"
      type: RequestHeaderModifier
    - responseHeaderModifier:
        add:
        - name: x-e
          value: "5"
        remove:
        - server
        set:
        - name: x-f
          value: "6"
      type: ResponseHeaderModifier
    - type: URLRewrite
      urlRewrite:
        hostname: store.internal
        path:
          replacePrefixMatch: /v2
          type: ReplacePrefixMatch
    - requestMirror:
        backendRef:
          group: ""
          kind: Service
          name: audit
          port: 80
      type: RequestMirror
    - requestMirror:
        backendRef:
          group: multicluster.x-k8s.io
          kind: ServiceImport
          name: lab
          namespace: labs
      type: RequestMirror
    - cors:
        allowCredentials: true
        allowHeaders:
        - authorization
        allowMethods:
        - GET
        - POST
        allowOrigins:
        - https://example.com
        exposeHeaders:
        - x-total
        maxAge: 172800
      type: CORS
    matches:
    - headers:
      - name: x-canary
        type: Exact
        value: "yes"
      path:
        type: PathPrefix
        value: /cart
    timeouts:
      backendRequest: 500ms
      request: 1m30s
  - backendRefs:
    - group: ""
      kind: Service
      name: interceptor
      namespace: keda
      port: 8080
      weight: 100
    filters:
    - requestHeaderModifier:
        add:
        - name: x-a
          value: "1"
        - name: x-b
          value: "2"
        remove:
        - x-debug
        - cookie
        set:
        - name: x-c
          value: "3"
        - name: x-d
          value: "4"
      type: RequestHeaderModifier
    - responseHeaderModifier:
        add:
        - name: x-e
          value: "5"
        remove:
        - server
        set:
        - name: x-f
          value: "6"
      type: ResponseHeaderModifier
    - type: URLRewrite
      urlRewrite:
        hostname: store.internal
        path:
          replacePrefixMatch: /v2
          type: ReplacePrefixMatch
    - requestMirror:
        backendRef:
          group: ""
          kind: Service
          name: audit
          port: 80
      type: RequestMirror
    - requestMirror:
        backendRef:
          group: multicluster.x-k8s.io
          kind: ServiceImport
          name: lab
          namespace: labs
      type: RequestMirror
    - cors:
        allowCredentials: true
        allowHeaders:
        - authorization
        allowMethods:
        - GET
        - POST
        allowOrigins:
        - https://example.com
        exposeHeaders:
        - x-total
        maxAge: 172800
      type: CORS
    matches:
    - path:
        type: PathPrefix
        value: /cart
    timeouts:
      backendRequest: 500ms
      request: 1m30s
