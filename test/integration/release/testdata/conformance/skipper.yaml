ingressRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: front}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: front}
spec:
  ingressClassName: skipper
  rules:
    - host: bare.NAMESPACE.example
    - host: web.NAMESPACE.example
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
