routeRefs: [{kind: HTTPRoute, name: shop}, {kind: GRPCRoute, name: shop}]
service: {additionalPorts: [{name: grpc, port: 9000}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, annotations: {team: shop}}
spec:
  parentRefs: [{name: sandbox, namespace: sandbox-system}]
  hostnames: [web.NAMESPACE.example]
  rules:
    - {matches: [{path: {value: /docs}}], backendRefs: [{name: docs, port: 80}]}
    - matches: [{path: {value: /old}}]
      filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]
      backendRefs: [{name: web, port: 80}]
    - backendRefs: [{name: web, port: 80, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [server]}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: sandbox, namespace: sandbox-system}]
  hostnames: [grpc.NAMESPACE.example]
  rules: [{matches: [{method: {service: shop.Cart}}], backendRefs: [{name: web, port: 9000}]}]
