# As `kubectl get -o yaml` prints it.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
  namespace: shop
  uid: 6a1f0c52-0000-4000-8000-000000000001
  resourceVersion: "812"
  labels: {team: checkout}
  annotations: {rollout.argoproj.io/revision: "7", example.com/owner: checkout}
status: {phase: Healthy}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: app, image: "registry.example/api:1", ports: [{name: http, containerPort: 8080}]}
  strategy:
    canary:
      stableService: api
      canaryService: api-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI: {httpRoutes: [{name: public, useHeaderRoutes: true}], namespace: shop}
      steps:
      - pause: {}
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: x-beta, headerValue: {exact: "yes"}}
          - {headerName: x-region, headerValue: {regex: "^eu-.*$"}}
      - pause: {duration: 10m}
      - setHeaderRoute: {name: beta}
      - setWeight: 25
      - pause: {duration: 5m}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: api}
spec:
  selector: {app: api, rollouts-pod-template-hash: 5d4f8c7b9}
  ports: [{name: metrics, port: 9090}, {name: http, port: 80, targetPort: http}]
status: {loadBalancer: {}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: api}
  minReplicaCount: 2
  triggers: [{type: cpu, metricType: Utilization, metadata: {value: "70"}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: public, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: api, port: 80, weight: 100}, {name: api-canary, port: 80, weight: 0}]
---
apiVersion: v1
kind: Service
metadata: {name: api-canary, namespace: shop}
spec:
  selector: {app: api}
  ports: [{name: http, port: 80, targetPort: http}]
