# Every field of spec.service, in forms that an HTTPRoute can express where it has them.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  ingressRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
  routeRef: {apiVersion: apisix.apache.org/v2, kind: ApisixRoute, name: web}
  upstreamRef: {apiVersion: gloo.solo.io/v1, kind: Upstream, name: web}
  service:
    name: store
    port: 8080
    portName: web
    targetPort: http
    appProtocol: http
    trafficDistribution: PreferClose
    additionalPorts: [{name: grpc, port: 9000}]
    portDiscovery: true
    headless: true
    apex:
      labels: {team: checkout}
      annotations: {example.com/owner: checkout}
    primary: {labels: {side: primary}}
    canary: {labels: {side: canary}}
    unmanagedMetadata: {labels: [cost]}
    hosts: [shop.example.com, "*.shop.example.com"]
    gatewayRefs:
      - {name: public, namespace: edge, sectionName: https, port: 443}
      - {group: "", kind: Service, name: store}
    gateways: [edge/public]
    delegation: true
    match:
      - {name: cart, uri: {prefix: /cart}}
    rewrite: {uri: /v2, authority: store.internal, type: ReplacePrefixMatch}
    timeout: 1m30s
    backendTimeout: 500ms
    interceptorRef: {name: interceptor, namespace: keda, port: 8080}
    retries: {attempts: 3, perTryTimeout: 2s, retryOn: "5xx,reset"}
    headers:
      request:
        add: {x-b: "2", x-a: "1"}
        set: {x-d: "4", x-c: "3"}
        remove: [x-debug, cookie, x-debug]
      response:
        add: {x-e: "5"}
        set: {x-f: "6"}
        remove: [server]
    mirror:
      - backendRef: {name: audit, port: 80}
      - backendRef: {group: multicluster.x-k8s.io, kind: ServiceImport, name: lab, namespace: labs}
    corsPolicy:
      allowOrigin: ["https://example.com"]
      allowOrigins: [{prefix: "https://"}]
      allowMethods: [GET, POST]
      allowHeaders: [authorization]
      exposeHeaders: [x-total]
      allowCredentials: true
      maxAge: 2d
    trafficPolicy: {tls: {mode: DISABLE}}
    meshName: global
    backends: [db.shop]
  analysis:
    interval: 1m
    threshold: 5
    stepWeight: 10
    mirror: true
    mirrorWeight: 50
    match: [{headers: {x-canary: {exact: "yes"}}}]
    sessionAffinity: {cookieName: canary}
