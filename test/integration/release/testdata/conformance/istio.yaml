# The user has a VirtualService of the name that the router uses.
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  exportTo: [.]
  http: [{route: [{destination: {host: web}}], timeout: 5s}]
