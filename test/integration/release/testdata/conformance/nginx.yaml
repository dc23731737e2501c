ingressRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: public}
routeRefs: [{kind: Ingress, name: internal}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: public, annotations: {nginx.ingress.kubernetes.io/load-balance: ewma}}
spec:
  ingressClassName: nginx
  rules:
    - host: bare.example.com
    - host: web.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /docs, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: internal}
spec: {defaultBackend: {service: {name: web, port: {name: http}}}}
