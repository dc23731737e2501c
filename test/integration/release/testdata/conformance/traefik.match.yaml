routeRefs: [{kind: IngressRoute, name: shop}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: shop}
spec: {routes: [{kind: Rule, match: 'Host("web.NAMESPACE.example")', services: [{kind: TraefikService, name: web}]}]}
