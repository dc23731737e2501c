apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata:
  name: web
  namespace: shop
  labels: {team: checkout, kustomize.toolkit.fluxcd.io/name: apps}
spec:
  ingressClassName: apisix
  http:
    - {name: other, match: {paths: [/store/*]}, backends: [{serviceName: store, servicePort: 8080}]}
    - name: app
      match: {paths: [/*]}
      backends: [{serviceName: web, servicePort: http, resolveGranularity: service}]
      plugins: [{name: prometheus, enable: true, config: {prefer_name: true}}]
  stream: [{name: db, protocol: TCP}]
---
apiVersion: gloo.solo.io/v1
kind: Upstream
metadata: {name: web, namespace: shop}
spec:
  static: {hosts: [{addr: example.com, port: 80}]}
  useHttp2: true
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: front
  namespace: shop
  annotations: {zalando.org/skipper-predicate: 'Header("x-q", "a&&b")'}
spec:
  rules:
    - host: bare.example.com
    - http:
        paths:
          - {path: /, backend: {service: {name: web}}}
          - {path: /docs, backend: {service: {name: docs}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec: {rules: [{http: {paths: [{path: /, backend: {service: {name: store}}}]}}]}
