# The ways in are yours. The TraefikServices that they name are Haldane's.
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: api
  namespace: store
spec:
  routes:
    - kind: Rule
      match: Host(`api.store.example`)
      services:
        - {kind: TraefikService, name: api}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: web
  namespace: store
spec:
  routes:
    - kind: Rule
      match: Host(`web.store.example`)
      services:
        - {kind: TraefikService, name: web}
