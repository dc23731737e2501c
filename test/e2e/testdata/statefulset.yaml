apiVersion: v1
kind: PersistentVolume
metadata: {name: shop-store-0}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: shop, name: data-store-0}
  hostPath: {path: /var/lib/haldane-e2e/store-0, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shop-store-1}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: shop, name: data-store-1}
  hostPath: {path: /var/lib/haldane-e2e/store-1, type: DirectoryOrCreate}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 2
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      containers:
        - name: app
          image: e2e.invalid/app:e2e
          env: [{name: VERSION, value: "1"}]
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe:
            httpGet: {path: /, port: 8080} # so a BROKEN pod never becomes ready
            periodSeconds: 1
            timeoutSeconds: 10
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: ""
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Mi}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: store}
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: store}
  analysis:
    interval: 1s
    threshold: 1
    stepWeights: [50]
