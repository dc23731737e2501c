# The front end takes new kinds of order only once the API can store them and the worker can fill them.
apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata:
  name: shop
  namespace: store
spec:
  stages:
    - canaries: [api]
    - canaries: [worker]
    - canaries: [web]
  onFailure: Undo
