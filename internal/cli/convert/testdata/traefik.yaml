apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "registry.example/web:1", ports: [{name: http, containerPort: 8080}]}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      scaleDownDelaySeconds: 10
      trafficRouting: {traefik: {weightedTraefikServiceName: web-split}}
      steps:
      - setCanaryScale: {weight: 30}
      - setWeight: 20
      - analysis:
          templates: [{templateName: release-checks, clusterScope: true}]
          args:
          - {name: app, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - setWeight: 60
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: release-checks}
spec:
  templates: [{templateName: smoke, clusterScope: true}]
  args: [{name: app}]
  dryRun: [{metricName: ^queue}]
  metrics:
  - name: orders
    initialDelay: 1m
    interval: 20s
    count: 3
    failureCondition: result.failed > 2
    provider:
      web: {url: "https://stats.example.com/apps/{{args.app}}?last=20s", jsonPath: "{$.orders}"}
  - name: queue depth
    initialDelay: 1m
    interval: 20s
    count: 3
    consecutiveErrorLimit: 12
    successCondition: all(result, {# <= 100})
    provider:
      prometheus: {address: "http://prometheus.monitoring:9090", query: 'queue_depth{owner="{{args.app}}"}'}
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: smoke}
spec:
  args: [{name: app}]
  metrics:
  - name: smoke
    initialDelay: 1m
    provider:
      job:
        spec:
          template:
            spec:
              serviceAccountName: tester
              restartPolicy: Never
              containers:
              - {name: test, image: "registry.example/curl:8", args: [--fail, "http://{{args.app}}-canary/"]}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web-split, namespace: shop}
spec:
  weighted:
    services: [{name: web-stable, port: 80}, {name: web-canary, port: 80}, {name: legacy, port: 80, weight: 2}]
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
metadata: {name: web-canary, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
