# features: {Splits:true Matches:true Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "30"
    zalando.org/skipper-predicate: Header("x-q", "a&&b")
  name: front-canary
  namespace: shop
spec:
  rules:
  - http:
      paths:
      - backend:
          service:
            name: web-canary
        path: /
