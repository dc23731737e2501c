# Every key of Flagger's chart is accepted. An empty value leaves its flag at the controller's default.

image:
  # No image is published. Build one, push it where your nodes can pull it, and name it here.
  repository: haldane
  # Empty means the chart's appVersion.
  tag: ""
  # As sha256:..., to pin the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecret: ""

# To upgrade a Flagger release in place, set nameOverride to flagger: it is in the Deployment's selector.
nameOverride: ""
fullnameOverride: ""

# --- Releases

# The router of a Canary that has no spec.provider. docs/routers.md lists them.
meshProvider: ""
# The Prometheus of a Canary that has no spec.metricsServer. It goes on the command line, so write
# a password as $(NAME), and set that variable in env or existingSecret.
metricsServer: http://prometheus:9090
# Serve this namespace alone, with a Role in it in place of rights across the cluster.
namespace: ""
# Label keys, separated by commas, that may tell a primary's pods from its target's.
selectorLabels: ""
# Prefixes, separated by commas, of the labels and annotations that a primary inherits.
includeLabelPrefix: ""
configTracking:
  # When false, the controller can get ConfigMaps and Secrets by name, but not list or write them.
  enabled: true
noCrossNamespaceRefs: false
# Hand the app back when a Canary that has no spec.revertOnDeletion is deleted. When false, its primary is deleted.
revertOnDeletion: true
# At an uninstall, run Jobs that abort each run that has started, and then remove Haldane's finalizers and holds.
uninstallHooks: true
# Add the conditions that make Flux wait for a release.
kstatusConditions: false
# Most runs that have canary pods at once. The rest queue. 0 means any number.
maxConcurrentReleases: 0
# Names, *.suffixes, addresses and CIDRs to which webhooks and providers may point.
# Empty allows all but loopback, link-local and cloud metadata addresses.
allowedHosts: []
jobHooks:
  # Which hooks may run Jobs: none, cronjobs (those that name a labelled CronJob) or all.
  # The last two let the controller create Jobs. Read docs/security.md first.
  allow: none
  # Install the admission policy under which only those who may create Jobs can write one into a Canary or a CanaryPolicy.
  # With all, it is installed whatever admissionPolicies says, and so takes Kubernetes 1.30.
  policy: true
ingressAnnotationsPrefix: ""
ingressClass: ""

# The admission webhook that keeps Haldane's values in your objects while Helm, Flux or Argo CD apply them.
guard:
  # true, false or auto. With auto it is on, unless rbac.create or rbac.clusterRoles is false, or namespace is set
  # and the admission policies are not installed.
  enabled: auto
  # The firewall of a private cluster lets the API server reach this port. On Fargate the kubelet has it: choose another.
  port: 10250
  # For a namespace that denies ingress by default: add a NetworkPolicy that opens that port.
  # In any other namespace, it would close the port of the metrics.
  networkPolicy: false
  # Pods that serve only the guard, so that it is there while the controller restarts.
  # auto is 1, or 0 if leaderElection.replicaCount is above 1.
  replicaCount: auto
  # Of those pods. Null means the controller's.
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: 500m, memory: 256Mi}

# --- Alerts. The chart keeps these URLs and the token in a Secret.

clusterName: ""
eventWebhook: ""
slack:
  url: ""
  token: ""
  proxyUrl: ""
  channel: ""
  user: flagger
msteams:
  url: ""
  proxyUrl: ""
# A Secret of your own, with any of SLACK_URL, SLACK_TOKEN, SLACK_PROXY_URL, MSTEAMS_URL,
# MSTEAMS_PROXY_URL and EVENT_WEBHOOK_URL. It keeps them out of your values and of Helm's records.
existingSecret: ""

# --- The process

logLevel: info
threadiness: ""
kubeconfigQPS: ""
kubeconfigBurst: ""
extraArgs: []
env: []

leaderElection:
  enabled: false
  # More than one needs leaderElection.enabled.
  replicaCount: 1
  # Empty means Flagger's Lease, so that the two controllers never work at once.
  leaseName: ""

# Each name here gets a Deployment like the main one, for the Canaries whose shardLabel has that
# value. The main one keeps all others. It needs leaderElection.enabled. See docs/sharding.md.
shards: []
shardLabel: haldane.dev/shard

podDisruptionBudget:
  enabled: false
  minAvailable: 1

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {cpu: 1000m, memory: 512Mi}

# The container meets the restricted Pod Security level. The context is laid over that when enabled.
securityContext:
  enabled: true
  context:
    runAsUser: 10001

annotations: {}
deploymentLabels: {}
podLabels: {}
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "8080"
  # Linkerd's Prometheus answers only pods that are in the mesh.
  linkerd.io/inject: enabled
podPriorityClassName: ""
nodeSelector: {}
tolerations: []
# Rendered as a template. Empty spreads the replicas over nodes where it can.
affinity: {}
topologySpreadConstraints: []
additionalVolumes: []
additionalVolumeMounts: []

# A Secret with the kubeconfig of the cluster that holds the mesh's objects, if that is another one.
controlplane:
  kubeconfig:
    secretName: ""
    key: kubeconfig

# --- CRDs and access

crd:
  # Install and upgrade the CRDs with the release. Helm never deletes them.
  # Turn it off in all releases but one, or if you apply artifacts/crds yourself.
  manage: true

# Where the cluster serves them, install the policies that check who names a Secret, sends a command,
# writes a Job or edits the guard's webhook. docs/security.md describes them.
admissionPolicies: true

serviceAccount:
  create: true
  name: ""
  annotations: {}

rbac:
  create: true
  # Kinds that none of your Canaries use, such as [DaemonSet, HTTPRoute], to be left out of the role.
  omitKinds: []
  # Extend Kubernetes's view role to Canaries, CanaryGroups and CanaryPolicies,
  # and edit and admin to MetricTemplates and AlertProviders too.
  aggregate: true
  # With namespace set, false makes no ClusterRole at all. That gives up the aggregated roles,
  # the admission policies, the guard, CanaryPolicies, the provider kuma, the check that a GatewayClass can mirror,
  # and the search for cluster-wide policies that select an app.
  clusterRoles: true

# Let the controller query the Prometheus of Linkerd Viz.
linkerdAuthPolicy:
  create: false
  namespace: linkerd-viz

# --- Monitoring. The first three need the Prometheus Operator. An empty namespace is the release's.

serviceMonitor:
  enabled: false
  namespace: ""
  interval: 30s
  honorLabels: false
  labels: {}

podMonitor:
  enabled: false
  namespace: ""
  interval: 15s
  honorLabels: false
  additionalLabels: {}

# The rules rely on the labels namespace and pod, which either monitor adds.
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"

# A small Prometheus for analysis, which replaces metricsServer. It scrapes pods that are annotated
# prometheus.io/scrape: "true", and loses its data when its pod goes.
prometheus:
  install: false
  image: prom/prometheus:v3.5.0
  pullSecret: ""
  retention: 2h
  scrapeInterval: 5s
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 2Gi}
  securityContext:
    # When false, the user is left to the image or the platform, and need not be non-root.
    enabled: true
    context:
      runAsUser: 65534
