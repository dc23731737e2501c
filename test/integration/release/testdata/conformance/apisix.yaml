routeRef: {apiVersion: apisix.apache.org/v2, kind: ApisixRoute, name: front}
---
apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata: {name: front}
spec:
  http:
    - {name: docs, match: {paths: [/docs/*]}, backends: [{serviceName: docs, servicePort: 80}]}
    - {name: app, match: {paths: [/*]}, backends: [{serviceName: web, servicePort: http}], plugins: [{name: prometheus, enable: true}]}
