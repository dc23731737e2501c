# features: {Splits:true Matches:false Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  labels:
    team: checkout
  name: web-web-canary
  namespace: shop
spec:
  http:
  - backends:
    - resolveGranularity: service
      serviceName: web-primary
      servicePort: http
      weight: 70
    - resolveGranularity: service
      serviceName: web-canary
      servicePort: http
      weight: 30
    match:
      paths:
      - /*
    name: app
    plugins:
    - config:
        prefer_name: true
      enable: true
      name: prometheus
    priority: 10000
  ingressClassName: apisix
