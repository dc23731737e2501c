apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web, namespace: shop}
spec:
  provider: traefik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  autoscalerRef:
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    name: web
    primaryScalerQueries:
      reqests: sum(hits)
  service:
    port: 80
    targetPort: http
    timeout: 5s
  analysis:
    interval: 1m
    threshold: 3
    stepWeight: 10
    match:
      - headers: {x-beta: {exact: "1"}}
    metrics:
      - name: success-rate
        threshold: 99
      - name: errors
        templateRef: {name: errors}
        threshold: 1
      - name: latency
        templateRef: {name: erors}
        threshold: 1
      - name: shared
        templateRef: {name: shared, namespace: monitoring}
        threshold: 1
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: errors}
spec:
  provider: {type: prometheus, address: "http://prometheus.monitoring:9090", secretRef: {name: elsewhere}}
  query: sum(errors{app="{{ .target }}"})
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: web}
  triggers:
    - type: cpu
      metadata: {value: "50"}
    - name: requests
      type: prometheus
      metadata:
        query: sum(rate(hits[1m])
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    spec:
      containers: [{name: app, image: "web:1", ports: [{name: http, containerPort: 8080}], envFrom: [{secretRef: {name: sealed}}]}]
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: api}
spec:
  provider: kubernetes
  skipAnalysis: true
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  service: {port: 80}
  analysis: {interval: 1m, threshold: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {component: api}}
  template: {spec: {containers: [{name: app, image: "api:1"}]}}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: nightly}
spec:
  provider: kubernetes
  skipAnalysis: true
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: nightly}
  service: {port: 80}
  analysis: {interval: 1m, threshold: 3}
  releaseWindows:
    allow:
      - {start: "0 22 * * *", duration: 2h}
      - {start: "0 24 * * *", duration: 2h}
