# features: {Splits:true Matches:true Mirrors:false Sticks:false}
# notes: spec.analysis.match[0].headers.x-c is looked for anywhere in the value with provider contour: use regex to say where
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: projectcontour.io/v1
kind: HTTPProxy
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  routes:
  - conditions:
    - header:
        exact: b
        name: X-A
      prefix: /a
    - header:
        contains: d.
        name: x-c
    retryPolicy:
      count: 1
      retryOn:
      - 5xx
      - reset
    services:
    - name: web-primary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-primary.shop.svc.cluster.local:80
      weight: 70
    - name: web-canary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-canary.shop.svc.cluster.local:80
      weight: 30
    timeoutPolicy:
      idle: 5m
      response: 5s
  - conditions:
    - prefix: /a
      queryParameter:
        name: q
        regex: e|f
    retryPolicy:
      count: 1
      retryOn:
      - 5xx
      - reset
    services:
    - name: web-primary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-primary.shop.svc.cluster.local:80
      weight: 70
    - name: web-canary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-canary.shop.svc.cluster.local:80
      weight: 30
    timeoutPolicy:
      idle: 5m
      response: 5s
  - conditions:
    - prefix: /a
    retryPolicy:
      count: 1
      retryOn:
      - 5xx
      - reset
    services:
    - name: web-primary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-primary.shop.svc.cluster.local:80
      weight: 100
    - name: web-canary
      port: 80
      requestHeadersPolicy:
        set:
        - name: l5d-dst-override
          value: web-canary.shop.svc.cluster.local:80
      weight: 0
    timeoutPolicy:
      idle: 5m
      response: 5s
