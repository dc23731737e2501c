apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: mailer-rollout, namespace: shop}
spec:
  replicas: 10
  selector: {matchLabels: {app: mailer}}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: mailer, scaleDown: onsuccess}
  strategy:
    canary:
      steps: [{setWeight: 10}, {pause: {duration: 5m}}, {setWeight: 50}, {pause: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: mailer}}
  template:
    metadata: {labels: {app: mailer}}
    spec:
      containers:
      - {name: app, image: "registry.example/mailer:1", ports: [{name: http, containerPort: 8080}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: search, namespace: shop}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers:
      - {name: app, image: "registry.example/search:1", ports: [{name: http, containerPort: 8080}]}
  minReadySeconds: 5
  strategy:
    canary: {maxUnavailable: 0}
