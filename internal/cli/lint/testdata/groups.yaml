apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata: {name: shop, namespace: shop}
spec:
  stages:
    - canaries: [checkout]
    - canaries:
        - chekout
        - worker
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata: {name: payments, namespace: shop}
spec:
  stages:
    - canaries: [checkout]
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata: {name: twice-in-a-stage, namespace: shop}
spec:
  stages:
    - canaries:
        - a
        - a
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata: {name: in-two-stages, namespace: shop}
spec:
  stages:
    - canaries: [a]
    - canaries: [b, a]
---
apiVersion: haldane.dev/v1alpha1
kind: CanaryGroup
metadata: {name: typos, namespace: shop}
spec:
  onFailure: undo
  setleTime: 5s
  stages:
    - canary: a
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: checkout, namespace: shop}
spec:
  provider: kubernetes
  skipAnalysis: true
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  service: {port: 80}
  analysis: {interval: 1m, threshold: 1}
