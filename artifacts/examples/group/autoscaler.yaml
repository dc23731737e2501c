apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: store
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - name: backlog
      type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        threshold: "20" # messages for each pod
        query: sum(rabbitmq_queue_messages{queue="orders"})
