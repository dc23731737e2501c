# features: {Splits:true Matches:true Mirrors:true Sticks:true}
# notes: spec.service.interceptorRef has no effect with provider istio: remove it
# notes: spec.service.gatewayRefs has no effect with provider istio: remove it
# notes: spec.service.backendTimeout has no effect with provider istio: remove it
# notes: spec.service.mirror has no effect with provider istio: remove it
# notes: spec.service.meshName has no effect with provider istio: remove it
# notes: spec.service.backends has no effect with provider istio: remove it
# notes: spec.service.rewrite.type has no effect with provider istio: remove it
# notes: spec.ingressRef has no effect with provider istio: remove it
# notes: spec.routeRef has no effect with provider istio: remove it
# notes: spec.upstreamRef has no effect with provider istio: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: store-primary
  namespace: shop
spec:
  host: store-primary
  trafficPolicy:
    tls:
      mode: DISABLE
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: store-canary
  namespace: shop
spec:
  host: store-canary
  trafficPolicy:
    tls:
      mode: DISABLE
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
  - edge/public
  hosts:
  - shop.example.com
  - '*.shop.example.com'
  - store
  http:
  - corsPolicy:
      allowCredentials: true
      allowHeaders:
      - authorization
      allowMethods:
      - GET
      - POST
      allowOrigin:
      - https://example.com
      allowOrigins:
      - prefix: https://
      exposeHeaders:
      - x-total
      maxAge: 172800s
    headers:
      request:
        add:
          x-a: "1"
          x-b: "2"
        remove:
        - x-debug
        - cookie
        - x-debug
        set:
          x-c: "3"
          x-d: "4"
      response:
        add:
          x-e: "5"
        remove:
        - server
        set:
          x-f: "6"
    match:
    - headers:
        Cookie:
          regex: ^(.*; *)?canary=new *(;.*)?$
        x-canary:
          exact: "yes"
      name: cart
      uri:
        prefix: /cart
    retries:
      attempts: 3
      perTryTimeout: 2s
      retryOn: 5xx,reset
    rewrite:
      authority: store.internal
      uri: /v2
    route:
    - destination:
        host: store-primary
        port:
          number: 8080
      weight: 0
    - destination:
        host: store-canary
        port:
          number: 8080
      weight: 100
    timeout: 1m30s
  - corsPolicy:
      allowCredentials: true
      allowHeaders:
      - authorization
      allowMethods:
      - GET
      - POST
      allowOrigin:
      - https://example.com
      allowOrigins:
      - prefix: https://
      exposeHeaders:
      - x-total
      maxAge: 172800s
    headers:
      request:
        add:
          x-a: "1"
          x-b: "2"
        remove:
        - x-debug
        - cookie
        - x-debug
        set:
          x-c: "3"
          x-d: "4"
      response:
        add:
          x-e: "5"
        remove:
        - server
        set:
          x-f: "6"
    match:
    - headers:
        x-canary:
          exact: "yes"
      name: cart
      uri:
        prefix: /cart
    retries:
      attempts: 3
      perTryTimeout: 2s
      retryOn: 5xx,reset
    rewrite:
      authority: store.internal
      uri: /v2
    route:
    - destination:
        host: store-primary
        port:
          number: 8080
      weight: 70
    - destination:
        host: store-canary
        port:
          number: 8080
      headers:
        response:
          add:
            Set-Cookie: canary=new; Max-Age=86400
      weight: 30
    timeout: 1m30s
  - corsPolicy:
      allowCredentials: true
      allowHeaders:
      - authorization
      allowMethods:
      - GET
      - POST
      allowOrigin:
      - https://example.com
      allowOrigins:
      - prefix: https://
      exposeHeaders:
      - x-total
      maxAge: 172800s
    headers:
      request:
        add:
          x-a: "1"
          x-b: "2"
        remove:
        - x-debug
        - cookie
        - x-debug
        set:
          x-c: "3"
          x-d: "4"
      response:
        add:
          x-e: "5"
        remove:
        - server
        set:
          x-f: "6"
    match:
    - name: cart
      uri:
        prefix: /cart
    retries:
      attempts: 3
      perTryTimeout: 2s
      retryOn: 5xx,reset
    rewrite:
      authority: store.internal
      uri: /v2
    route:
    - destination:
        host: store-primary
        port:
          number: 8080
      weight: 100
    timeout: 1m30s
