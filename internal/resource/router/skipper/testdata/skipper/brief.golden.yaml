# features: {Splits:true Matches:false Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
    zalando.org/backend-weights: '{"web-canary":30,"web-primary":70}'
    zalando.org/skipper-predicate: Weight(100) && Header("x-q", "a&&b")
  name: front-canary
  namespace: shop
spec:
  rules:
  - host: bare.example.com
  - http:
      paths:
      - backend:
          service:
            name: web-primary
        path: /
      - backend:
          service:
            name: docs
        path: /docs
      - backend:
          service:
            name: web-canary
        path: /
