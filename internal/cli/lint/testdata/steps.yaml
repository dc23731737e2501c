apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1"}]}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web, namespace: shop}
spec:
  provider: traefik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service: {port: 80}
  analysis:
    interval: 1m
    threshold: 3
    maxWeight: 30
    watch: 30m
    metrics:
      - {name: request-success-rate, thresholdRange: {min: 99}}
      - {name: errors, query: 'sum(errors{app="{{ target }}"})', thresholdRange: {max: 1}}
    webhooks:
      - name: migrate
        type: pre-start
        job: {fromRevision: {command: [migrate]}}
    steps:
      - weight: 5
        metrics:
          - {name: request-success-rate, thresholdRange: {min: 0.99}}
          - {name: queue, query: "sum(queue", thresholdRange: {max: 1}}
          - {name: errors, templateRef: {name: absent}, thresholdRange: {max: 1}}
      - weight: 50
        mirror: false
        webhooks:
          - {name: smoke, url: "https://ci.test/?token=hush"}
---
# Its steps judge it, so it lacks no checks.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "api:1"}]}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: api, namespace: shop}
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  service: {port: 80}
  analysis:
    interval: 1m
    threshold: 3
    watch: 10m
    steps:
      - weight: 0
        webhooks:
          - name: smoke
            job: {cronJobRef: {name: smoke}}
      - weight: 10
      - mirror: true
