apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: admin, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: admin}}
  template:
    metadata: {labels: {app: admin}}
    spec:
      containers:
      - {name: app, image: "registry.example/admin:1", ports: [{name: http, containerPort: 8080}]}
  strategy:
    blueGreen:
      activeService: admin
      previewService: admin-preview
      previewReplicaCount: 1
      autoPromotionSeconds: 120
      postPromotionAnalysis:
        templates: [{templateName: restarts}]
        args: [{name: hash, valueFrom: {podTemplateHashValue: Latest}}]
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: restarts, namespace: shop}
spec:
  args: [{name: hash}]
  metrics:
  - name: panics
    interval: 1m
    count: 15
    successCondition: result[0] == 0
    provider:
      prometheus:
        address: http://prometheus.monitoring:9090
        query: sum(increase(panics_total{rollouts_pod_template_hash="{{args.hash}}"}[1m]))
---
apiVersion: v1
kind: Service
metadata: {name: admin, namespace: shop}
spec:
  selector: {app: admin}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: admin-preview, namespace: shop}
spec:
  selector: {app: admin}
  ports: [{name: http, port: 80, targetPort: http}]
