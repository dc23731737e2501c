apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}-flagger}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Name }}-flagger}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [update]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-flagger}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: flagger, app.kubernetes.io/instance: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flagger, app.kubernetes.io/instance: {{ .Release.Name }}}
    spec:
      containers:
        - name: flagger
          image: flagger
          command: [./flagger]
          ports: [{name: http, containerPort: 8080}]
