apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web, namespace: plans-demo}
spec:
  routes:
    - kind: Rule
      match: Host(`plans.example`)
      services:
        - {kind: TraefikService, name: web}
