# Every key of Flagger's chart, but for the image's name, as a user might have set them.
image: {pullPolicy: Always, pullSecret: pull}
nameOverride: flagger
fullnameOverride: delivery
logLevel: warning
metricsServer: http://metrics.test:9090
meshProvider: traefik
namespace: shop
selectorLabels: app,tier
ingressAnnotationsPrefix: ingress.test
ingressClass: edge
eventWebhook: https://events.test/hush
clusterName: "east: 1"
kubeconfigQPS: "150"
kubeconfigBurst: 1000000
includeLabelPrefix: "*"
threadiness: 32
noCrossNamespaceRefs: true
configTracking: {enabled: false}
slack: {url: https://slack.test/hush, channel: "#releases", user: bird, proxy: http://hush.test:3128, proxyUrl: null}
msteams: {url: https://teams.test/hush, proxyUrl: null}
env: [{name: TZ, value: UTC}]
leaderElection: {enabled: true, replicaCount: 3}
controlplane: {kubeconfig: {secretName: "", key: kubeconfig}}
crd: {create: false}
rbac: {create: true, pspEnabled: false}
serviceAccount: {create: true, name: releaser, annotations: {role.test/name: releaser}}
securityContext: {enabled: true, context: {readOnlyRootFilesystem: true, runAsUser: 20002}}
resources: {limits: {memory: 1Gi}}
podAnnotations: {prometheus.io/scrape: false, linkerd.io/inject: null}
podLabels: {team: platform}
deploymentLabels: {team: platform}
annotations: {owner.test/name: platform}
podPriorityClassName: system-cluster-critical
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: topology.kubernetes.io/zone
        labelSelector:
          matchLabels: {app.kubernetes.io/name: '{{ template "flagger.name" . }}'}
additionalVolumes: [{name: roots, configMap: {name: roots}}]
additionalVolumeMounts: [{name: roots, mountPath: /roots}]
podDisruptionBudget: {enabled: true, minAvailable: 50%}
serviceMonitor: {enabled: true, honorLabels: true, namespace: monitoring, labels: {release: metrics}}
podMonitor: {enabled: true, namespace: null, interval: 20s, honorLabels: false, additionalLabels: {release: metrics}}
prometheus:
  install: true
  image: prom/prometheus:v2.41.0
  pullSecret: null
  retention: 6h
  securityContext: {enabled: true, context: {readOnlyRootFilesystem: true, runAsUser: 10001}}
linkerdAuthPolicy: {create: true, namespace: viz}
