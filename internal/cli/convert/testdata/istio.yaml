# Everything here can be carried over.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "registry.example/web:1", ports: [{name: http, containerPort: 8080}]}
  progressDeadlineSeconds: 300
  progressDeadlineAbort: true
  rollbackWindow: {revisions: 2}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-next
      maxSurge: 1
      trafficRouting:
        managedRoutes: [{name: staff}, {name: shadow}]
        istio:
          virtualService: {name: storefront, routes: [pages]}
      analysis:
        startingStep: 7
        templates: [{templateName: errors}]
        args:
        - {name: service, value: web-next.shop.svc.cluster.local}
      steps:
      - setCanaryScale: {replicas: 1}
      - setHeaderRoute:
          name: staff
          match:
          - {headerName: x-staff, headerValue: {exact: "1"}}
          - {headerName: x-user, headerValue: {prefix: qa-}}
      - pause: {}
      - setHeaderRoute: {name: staff}
      - setMirrorRoute: {name: shadow, percentage: 20, match: [{path: {prefix: /}}]}
      - pause: {duration: 90}
      - setMirrorRoute: {name: shadow}
        setCanaryScale: {matchTrafficWeight: true}
      - setWeight: 5
      - pause: {duration: 2m}
      - setWeight: 50
      - pause: {duration: 1h}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors, namespace: shop}
spec:
  args: [{name: service}, {name: limit, value: "0.01"}]
  metrics:
  - name: error-ratio
    interval: 30s
    failureLimit: 2
    successCondition: len(result) == 0 || isNaN(result[0]) || result[0] < {{args.limit}}
    provider:
      prometheus:
        address: http://prometheus.monitoring:9090
        headers: [{key: X-Scope-OrgID, value: shop}]
        query: |
          sum(rate(failures_total{destination_service="{{ args.service }}"}[2m]))
          / sum(rate(requests_total{destination_service="{{ args.service }}"}[2m]))
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}
  minReplicas: 3
  maxReplicas: 12
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: storefront, namespace: shop}
spec:
  hosts: [shop.example.com]
  http:
  - name: preview
    match: [{uri: {prefix: /preview}}]
    route: [{destination: {host: web-next}}]
  - name: pages
    route:
    - {destination: {host: web-stable.shop.svc.cluster.local}, weight: 90}
    - {destination: {host: web-next.shop.svc.cluster.local}, weight: 10}
---
apiVersion: v1
kind: Service
metadata: {name: web-stable, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: web-next, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
