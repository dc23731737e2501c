# It states no field that Haldane changes, so it needs no guard.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  MESSAGE: {{ .Values.message | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: app:{{ .Values.tag }}
          ports: [{name: http, containerPort: 8080}]
          env: [{name: SHUTDOWN_DELAY, value: "0"}]
          envFrom: [{configMapRef: {name: web}}]
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: web
spec:
  deployID: {{ .Release.Revision | quote }}
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  drainSeconds: 0
  service: {port: 80, targetPort: http}
  analysis:
    interval: 1s
    threshold: 1
    stepWeights: [50]
    rollbackWindow: {revisions: 1}
    webhooks:
      - {name: check, type: rollout, url: {{ .Values.check | quote }}}
