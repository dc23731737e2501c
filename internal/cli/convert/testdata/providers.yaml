# Hosted providers, each of which leaves something to do.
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
  strategy:
    canary:
      stableService: web
      canaryService: web-preview
      trafficRouting: {nginx: {stableIngress: web}}
      analysis: {templates: [{templateName: hosted}]}
      steps: [{setWeight: 10}, {pause: {duration: 30m}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec:
  ingressClassName: nginx
  rules:
  - http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: hosted, namespace: shop}
spec:
  metrics:
  - name: datadog
    interval: 1m
    successCondition: default(result, 0) <= 3
    provider: {datadog: {query: "sum:web.errors{env:live}"}}
  - name: new-relic
    interval: 1m
    successCondition: result.share >= 99
    provider: {newRelic: {query: "SELECT percentage(count(*), WHERE ok) AS share FROM Visit"}}
  - name: graphite
    interval: 1m
    successCondition: result[0] <= 5
    provider: {graphite: {address: "http://graphite.monitoring", query: target=web.errors}}
  - name: influx
    interval: 1m
    successCondition: result[0] <= 5
    provider: {influxdb: {query: 'from(bucket: "web") |> range(start: -1m) |> mean()'}}
  - name: cloudwatch
    interval: 1m
    failureCondition: any(result[0].Values, {# > 5})
    provider:
      cloudWatch:
        metricDataQueries:
        - id: errors
          metricStat: {metric: {namespace: Shop, metricName: Errors}, period: "60", stat: Sum}
  - name: judge
    provider: {kayenta: {address: "http://kayenta"}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: web-preview, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
