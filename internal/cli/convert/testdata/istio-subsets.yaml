apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: cart, namespace: shop}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
      - {name: app, image: "registry.example/cart:1", ports: [{name: http, containerPort: 8080}]}
  strategy:
    canary:
      trafficRouting:
        istio:
          virtualServices: [{name: cart.shop}]
          destinationRule: {name: cart, stableSubsetName: old, canarySubsetName: new}
      steps: [{setWeight: 10}, {pause: {}}]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: cart, namespace: shop}
spec:
  host: cart
  trafficPolicy: {loadBalancer: {simple: LEAST_REQUEST}}
  subsets:
  - {name: old, labels: {app: cart}}
  - {name: new, labels: {app: cart}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: cart, namespace: shop}
spec:
  hosts: [cart]
  http:
  - route:
    - {destination: {host: cart, subset: old}, weight: 100}
    - {destination: {host: cart, subset: new}, weight: 0}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec:
  selector: {app: cart}
  ports: [{name: http, port: 80, targetPort: http}]
