# features: {Splits:true Matches:true Mirrors:false Sticks:false}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary: Primary: Expired:}}
apiVersion: kuma.io/v1alpha1
kind: MeshHTTPRoute
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  labels:
    kuma.io/mesh: default
  name: web
  namespace: shop
spec:
  targetRef:
    kind: Mesh
  to:
  - rules:
    - default:
        backendRefs:
        - kind: MeshService
          name: web-primary
          namespace: shop
          port: 80
          weight: 70
        - kind: MeshService
          name: web-canary
          namespace: shop
          port: 80
          weight: 30
      matches:
      - headers:
        - name: x-a
          type: Exact
          value: b
        - name: x-c
          type: RegularExpression
          value: ^d\..*$
        path:
          type: PathPrefix
          value: /
      - path:
          type: PathPrefix
          value: /
        queryParams:
        - name: q
          type: RegularExpression
          value: e|f
    - default:
        backendRefs:
        - kind: MeshService
          name: web-primary
          namespace: shop
          port: 80
          weight: 100
        - kind: MeshService
          name: web-canary
          namespace: shop
          port: 80
          weight: 0
      matches:
      - path:
          type: PathPrefix
          value: /
    targetRef:
      kind: MeshService
      name: web
      namespace: shop
      sectionName: http
