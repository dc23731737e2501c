# features: {Splits:true Matches:false Mirrors:true Sticks:false}
# notes: spec.service.hosts has no effect with provider traefik: remove it
# notes: spec.service.gatewayRefs has no effect with provider traefik: remove it
# notes: spec.service.gateways has no effect with provider traefik: remove it
# notes: spec.service.delegation has no effect with provider traefik: remove it
# notes: spec.service.rewrite has no effect with provider traefik: remove it
# notes: spec.service.timeout has no effect with provider traefik: remove it
# notes: spec.service.backendTimeout has no effect with provider traefik: remove it
# notes: spec.service.retries has no effect with provider traefik: remove it
# notes: spec.service.headers has no effect with provider traefik: remove it
# notes: spec.service.mirror has no effect with provider traefik: remove it
# notes: spec.service.corsPolicy has no effect with provider traefik: remove it
# notes: spec.service.trafficPolicy has no effect with provider traefik: remove it
# notes: spec.service.meshName has no effect with provider traefik: remove it
# notes: spec.service.backends has no effect with provider traefik: remove it
# blocks: spec.service.match cannot be expressed in a TraefikService: move it to your IngressRoute
# notes: spec.ingressRef has no effect with provider traefik: remove it
# notes: spec.routeRef has no effect with provider traefik: remove it
# notes: spec.upstreamRef has no effect with provider traefik: remove it
# blocks: spec.analysis.match needs your IngressRoute, since a TraefikService cannot match: name it in spec.routeRefs
# notes: spec.analysis.sessionAffinity has no effect with provider traefik: remove it
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    example.com/owner: checkout
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  labels:
    app: store
    team: checkout
  name: store
  namespace: shop
spec:
  weighted:
    services:
    - name: interceptor
      namespace: keda
      port: 8080
      weight: 70
    - name: store-canary
      namespace: shop
      port: 8080
      weight: 30
