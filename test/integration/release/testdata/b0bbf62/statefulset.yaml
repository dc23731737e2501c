apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  creationTimestamp: "2026-12-31T09:49:17Z"
  generation: 1
  managedFields:
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:analysis:
          f:interval: {}
          f:stepWeights: {}
          f:threshold: {}
        f:provider: {}
        f:service:
          f:port: {}
          f:targetPort: {}
        f:targetRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T09:49:17Z"
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:canaryWeight: {}
        f:conditions: {}
        f:configUntracked: {}
        f:failedChecks: {}
        f:iterations: {}
        f:lastAppliedSpec: {}
        f:lastPromotedSpec: {}
        f:lastTransitionTime: {}
        f:message: {}
        f:observedGeneration: {}
        f:phase: {}
        f:promotedRevision: {}
        f:provider: {}
        f:revision: {}
        f:takenRevision: {}
        f:target: {}
    manager: haldane
    operation: Update
    subresource: status
    time: "2026-12-31T09:49:18Z"
  name: web
  namespace: statefulset
  resourceVersion: "386"
  uid: 50964230-7ec0-42fa-aed9-72c92f3495c4
spec:
  analysis:
    interval: 1s
    stepWeights:
    - 25
    - 50
    threshold: 2
  provider: kubernetes
  service:
    port: 80
    targetPort: http
  targetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: web
status:
  canaryWeight: 0
  conditions:
  - lastTransitionTime: "2026-12-31T09:49:18Z"
    lastUpdateTime: "2026-12-31T09:49:18Z"
    message: StatefulSet initialization completed.
    reason: Initialized
    status: "True"
    type: Promoted
  configUntracked: true
  failedChecks: 0
  iterations: 0
  lastAppliedSpec: web-699c6d7586
  lastPromotedSpec: web-699c6d7586
  lastTransitionTime: "2026-12-31T09:49:18Z"
  message: the primary runs revision web-699c6d7586
  observedGeneration: 1
  phase: Initialized
  promotedRevision: web-699c6d7586
  provider: kubernetes
  revision: web-699c6d7586
  takenRevision: web-699c6d7586
  target: StatefulSet/web
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    haldane.dev/original: '{"canary":"web","values":{"partition":0}}'
  creationTimestamp: "2026-12-31T09:49:17Z"
  generation: 2
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:image: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T09:49:17Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:haldane.dev/original: {}
      f:spec:
        f:updateStrategy:
          f:rollingUpdate:
            f:partition: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T09:49:18Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:availableReplicas: {}
        f:collisionCount: {}
        f:currentReplicas: {}
        f:currentRevision: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updateRevision: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T09:49:18Z"
  name: web
  namespace: statefulset
  resourceVersion: "379"
  uid: 7a666cc9-ee26-40ea-943a-c3867557677b
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: OrderedReady
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  serviceName: ""
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: app:1
        imagePullPolicy: IfNotPresent
        name: app
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
  updateStrategy:
    rollingUpdate:
      partition: 1000000
    type: RollingUpdate
status:
  availableReplicas: 2
  collisionCount: 0
  currentReplicas: 2
  currentRevision: web-699c6d7586
  observedGeneration: 2
  readyReplicas: 2
  replicas: 2
  updateRevision: web-699c6d7586
  updatedReplicas: 2
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: "2026-12-31T09:49:17Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:port: {}
            f:targetPort: {}
        f:selector: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T09:49:17Z"
  name: web
  namespace: statefulset
  resourceVersion: "364"
  uid: 2282bc16-9a84-496a-b2d1-19c367473891
spec:
  clusterIP: 10.96.61.43
  clusterIPs:
  - 10.96.61.43
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 80
    protocol: TCP
    targetPort: http
  selector:
    app: web
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: 3757ed6d2d940ba0
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:18Z"
  labels:
    app: web-canary
    haldane.dev/canary: web
    haldane.dev/seal: e4f2fa3efc6a4d47
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
          f:helm.toolkit.fluxcd.io/driftDetection: {}
          f:kustomize.toolkit.fluxcd.io/reconcile: {}
        f:labels:
          f:app: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"50964230-7ec0-42fa-aed9-72c92f3495c4"}: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T09:49:18Z"
  name: web-canary
  namespace: statefulset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 50964230-7ec0-42fa-aed9-72c92f3495c4
  resourceVersion: "384"
  uid: 1609687d-1e90-4b41-9748-62152853f66f
spec:
  clusterIP: 10.96.82.118
  clusterIPs:
  - 10.96.82.118
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: http
  selector:
    app: web
    controller-revision-hash: web-699c6d7586
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: b5c396e518aa75e5
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:18Z"
  labels:
    app: web-primary
    haldane.dev/canary: web
    haldane.dev/seal: a77a5370c85fb678
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
          f:helm.toolkit.fluxcd.io/driftDetection: {}
          f:kustomize.toolkit.fluxcd.io/reconcile: {}
        f:labels:
          f:app: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"50964230-7ec0-42fa-aed9-72c92f3495c4"}: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T09:49:18Z"
  name: web-primary
  namespace: statefulset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 50964230-7ec0-42fa-aed9-72c92f3495c4
  resourceVersion: "381"
  uid: f44152f1-91b1-4bc2-bf96-5c5bcae05094
spec:
  clusterIP: 10.96.55.238
  clusterIPs:
  - 10.96.55.238
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: http
  selector:
    app: web
    controller-revision-hash: web-699c6d7586
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  creationTimestamp: "2026-12-31T09:49:17Z"
  generation: 1
  managedFields:
  - apiVersion: traefik.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:routes: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T09:49:17Z"
  name: web
  namespace: statefulset
  resourceVersion: "357"
  uid: 69ab38f5-df37-490b-bea9-4191412d756b
spec:
  routes:
  - kind: Rule
    match: Host("web.statefulset.example")
    services:
    - kind: Service
      name: web
      port: 80
