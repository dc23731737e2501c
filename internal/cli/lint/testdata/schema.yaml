apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: slips
  labels: {version: "1"}
spec:
  provider: treafik
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxWeight: 50
  service:
    port: "80"
    drainSeconds: 5
  analysis:
    interval: 1m
    stepweight: 10
    webhooks:
      - name: load
        url: http://tester.test/
        metadata:
          verbose: yes
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: rules}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: rules}
  service: {port: 80}
  analysis:
    interval: 5 minutes
    threshold: 2
    threshold: 3
    stepWeight: 0
    maxWeight: 150
---
apiVersion: flagger.app/v1alpha3
kind: Canary
metadata: {name: old}
---
apiVersion: flagger.app/v1beta1
kind: MetricsTemplate
metadata: {name: errors}
---
apiVersion: canaries.example.com/v1
kind: Canary
metadata: {name: anothers}
---
apiVersion: v1
kind: ConfigMap
metadata:
	name: tabs
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
