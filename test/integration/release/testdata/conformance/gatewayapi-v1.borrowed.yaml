# The user has a route of the name that the router uses.
service:
  hosts: [web.NAMESPACE.example]
  gatewayRefs: [{name: sandbox, namespace: sandbox-system}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, annotations: {team: shop}}
spec:
  parentRefs: [{name: sandbox, namespace: sandbox-system}]
  rules: [{matches: [{path: {value: /NAMESPACE}}], backendRefs: [{name: web, port: 80}]}]
