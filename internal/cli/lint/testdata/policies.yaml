apiVersion: haldane.dev/v1alpha1
kind: CanaryPolicy
metadata: {name: standard, namespace: added-by-kustomize}
spec:
  locked: [metrics, threshold]
  analysis:
    interval: 30s
    threshold: 3
    watch: 30m
    steps:
      - {weight: 5, duration: 2m}
    metrics:
      - {name: request-success-rate, thresholdRange: {min: 99}}
      - {name: errors, query: 'sum(errors{app="{{ target }}"})', thresholdRange: {max: 1}}
      - {name: request-duration, thresholdRange: {max: 0.5}}
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryPolicy
metadata: {name: broken}
spec:
  locked: [treshold]
  analysis: {stepweight: 10}
---
apiVersion: flagger.app/v1beta1
kind: CanaryPolicy
metadata: {name: misplaced}
---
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
  policyRef: {name: standard}
  skipAnalysis: true
  analysis:
    threshold: 10
    metrics:
      - {name: queue, query: 'sum(queue{app="{{ workload }}"', thresholdRange: {max: 1}}
      - {name: request-success-rate, thresholdRange: {min: 90}}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: typo, namespace: shop}
spec:
  provider: traefik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: cart}
  service: {port: 80}
  policyRef: {name: standart}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: elsewhere, namespace: shop}
spec:
  provider: traefik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: search}
  service: {port: 80}
  policyRef: {name: platform}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: of-broken, namespace: shop}
spec:
  provider: traefik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: login}
  service: {port: 80}
  policyRef: {name: broken}
