routeRefs: [{kind: VirtualService, name: shop}]
service: {trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: shop}
spec:
  hosts: [shop.example.com]
  http:
    - {match: [{uri: {prefix: /docs}}], route: [{destination: {host: docs}}]}
    - name: app
      match: [{uri: {prefix: /}, statPrefix: app}]
      fault: {delay: {fixedDelay: 1s, percentage: {value: 0.5}}}
      route: [{destination: {host: web.NAMESPACE.svc.cluster.local, subset: all, port: {number: 80}}}]
  tcp: [{route: [{destination: {host: web}, weight: 33}, {destination: {host: old}, weight: 67}]}]
