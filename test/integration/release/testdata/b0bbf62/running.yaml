apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  generation: 1
  managedFields:
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:analysis:
          f:interval: {}
          f:manualGates:
            f:beforePromotion: {}
          f:metrics: {}
          f:stepWeights: {}
          f:threshold: {}
        f:autoscalerRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
        f:service:
          f:port: {}
          f:targetPort: {}
        f:targetRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:14Z"
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:canaryWeight: {}
        f:capacity:
          .: {}
          f:baseline: {}
          f:canary: {}
          f:primary: {}
        f:checks: {}
        f:conditions: {}
        f:drain: {}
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
        f:resources: {}
        f:revision: {}
        f:routedWeight: {}
        f:run:
          .: {}
          f:attempt: {}
          f:dueAt: {}
          f:id: {}
          f:images: {}
          f:revision: {}
          f:scaledUpAt: {}
          f:startedAt: {}
          f:steering:
            .: {}
            f:heldSince: {}
            f:hold: {}
          f:step:
            .: {}
            f:name: {}
          f:stepSince: {}
          f:strategy: {}
          f:weight: {}
        f:takenRevision: {}
        f:target: {}
        f:trackedConfigs:
          .: {}
          f:configmap/settings: {}
          f:secret/login: {}
    manager: haldane
    operation: Update
    subresource: status
    time: "2026-12-31T08:44:22Z"
  name: web
  namespace: running
  resourceVersion: "812"
  uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
spec:
  analysis:
    interval: 1s
    manualGates:
      beforePromotion: true
    metrics:
    - name: errors
      query: vector(0)
      threshold: 1
    stepWeights:
    - 50
    threshold: 2
  autoscalerRef:
    apiVersion: autoscaling/v2beta2
    kind: HorizontalPodAutoscaler
    name: web
  service:
    port: 80
    targetPort: http
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
status:
  canaryWeight: 50
  capacity:
    baseline: 2
    canary: 1
    primary: 2
  checks:
  - max: 1
    name: errors
    result: Pass
    trail:
    - result: Pass
      time: "2026-12-31T08:44:22Z"
      value: 0
      weight: 50
    value: 0
  conditions:
  - lastTransitionTime: "2026-12-31T08:44:21Z"
    lastUpdateTime: "2026-12-31T08:44:22Z"
    message: Waiting for approval.
    reason: WaitingPromotion
    status: Unknown
    type: Promoted
  drain: {}
  failedChecks: 0
  iterations: 0
  lastAppliedSpec: f54685ddfd
  lastPromotedSpec: 99664fcc47
  lastTransitionTime: "2026-12-31T08:44:22Z"
  message: waiting for approval to promote
  observedGeneration: 1
  phase: WaitingPromotion
  promotedRevision: 99664fcc47
  provider: traefik
  resources:
  - horizontalpodautoscalers.autoscaling
  - traefikservices.traefik.io
  revision: f54685ddfd
  routedWeight: 50
  run:
    attempt: 9
    dueAt: "2026-12-31T08:44:23.676973Z"
    id: 1
    images:
    - app:2
    revision: f54685ddfd
    scaledUpAt: "2026-12-31T08:44:21.160447Z"
    startedAt: "2026-12-31T08:44:21.160447Z"
    steering:
      heldSince: "2026-12-31T08:44:22.676973Z"
      hold: BeforePromotion
    step:
      name: ConfirmPromotion
    stepSince: "2026-12-31T08:44:22.676973Z"
    strategy: canary
    weight: 50
  takenRevision: f54685ddfd
  target: Deployment/web
  trackedConfigs:
    configmap/settings: 144bc660779ab275
    secret/login: b99d215befaa12f4
---
apiVersion: v1
data:
  MESSAGE: first
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:MESSAGE: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:14Z"
  name: settings
  namespace: running
  resourceVersion: "695"
  uid: 27f5560f-7895-4002-a601-c65a5678abdd
---
apiVersion: v1
data:
  MESSAGE: first
immutable: true
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: 8ecf07836177414b
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:MESSAGE: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:14Z"
  name: settings-primary-f0aa2382af
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "707"
  uid: 0c4e9ba8-afab-4d01-be70-a11825030a61
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:stringData:
        f:PASSWORD: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:14Z"
  name: login
  namespace: running
  resourceVersion: "697"
  uid: 5bbd89ec-2518-4667-a333-d85a880ee789
type: Opaque
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: 8d0c9a5c6a6f8e25
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:PASSWORD: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:type: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:14Z"
  name: login-primary-e1342254f8
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "709"
  uid: 3a07f883-eba9-49f4-acca-fb24ebe1a5b9
type: Opaque
---
apiVersion: apps/v1
data:
  configs:
  - copy: settings-primary-f0aa2382af
    hash: 144bc660779ab275
    kind: ConfigMap
    name: settings
  - copy: login-primary-e1342254f8
    hash: b99d215befaa12f4
    kind: Secret
    name: login
  format: 1
  id: 99664fcc47
  primary:
    metadata:
      labels:
        app: web-primary
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings-primary-f0aa2382af
        - secretRef:
            name: login-primary-e1342254f8
        image: app:1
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
  selector:
    matchLabels:
      app: web-primary
  source:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: login
        image: app:1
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
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: f03bae72ce5fa807
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:labels:
          .: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:14Z"
  name: web-99664fcc47
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "710"
  uid: 7a8ecf53-182f-4475-aa40-6c6a686cff00
revision: 1
---
apiVersion: apps/v1
data:
  configs:
  - copy: settings-primary-f0aa2382af
    hash: 144bc660779ab275
    kind: ConfigMap
    name: settings
  - copy: login-primary-e1342254f8
    hash: b99d215befaa12f4
    kind: Secret
    name: login
  format: 1
  id: f54685ddfd
  primary:
    metadata:
      labels:
        app: web-primary
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings-primary-f0aa2382af
        - secretRef:
            name: login-primary-e1342254f8
        image: app:2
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
  selector:
    matchLabels:
      app: web-primary
  source:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: login
        image: app:2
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
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-12-31T08:44:21Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: e67f9f1c8f72bfc7
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:labels:
          .: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:21Z"
  name: web-f54685ddfd
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "783"
  uid: 46093fd3-bc6b-413a-af0e-5a38b6a79369
revision: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
  creationTimestamp: "2026-12-31T08:44:14Z"
  generation: 4
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:selector: {}
        f:strategy: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:envFrom: {}
                f:image: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                f:resources: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:21Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T08:44:21Z"
  name: web
  namespace: running
  resourceVersion: "805"
  uid: 094200c0-ab28-4beb-93cb-a49314feadf5
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: login
        image: app:2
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
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: "2026-12-31T08:44:21Z"
    lastUpdateTime: "2026-12-31T08:44:21Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T08:44:14Z"
    lastUpdateTime: "2026-12-31T08:44:21Z"
    message: ReplicaSet "web-6fb76cb5d6" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 4
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    haldane.dev/applied: 6cc800cd1d320bc2
    haldane.dev/revision: 99664fcc47
  creationTimestamp: "2026-12-31T08:44:15Z"
  generation: 2
  labels:
    app: web-primary
    haldane.dev/canary: web
    haldane.dev/seal: a77a5370c85fb678
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
          f:haldane.dev/revision: {}
        f:labels:
          f:app: {}
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:spec:
        f:progressDeadlineSeconds: {}
        f:revisionHistoryLimit: {}
        f:selector: {}
        f:strategy:
          f:rollingUpdate:
            f:maxSurge: {}
            f:maxUnavailable: {}
          f:type: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:envFrom: {}
                f:image: {}
                f:imagePullPolicy: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                    f:protocol: {}
                f:resources: {}
                f:terminationMessagePath: {}
                f:terminationMessagePolicy: {}
            f:dnsPolicy: {}
            f:restartPolicy: {}
            f:schedulerName: {}
            f:securityContext: {}
            f:terminationGracePeriodSeconds: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:44:15Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T08:44:15Z"
  name: web-primary
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "749"
  uid: 98b65e48-47ce-43e5-8812-b7d80a7eb695
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web-primary
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web-primary
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings-primary-f0aa2382af
        - secretRef:
            name: login-primary-e1342254f8
        image: app:1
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
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: "2026-12-31T08:44:15Z"
    lastUpdateTime: "2026-12-31T08:44:15Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T08:44:15Z"
    lastUpdateTime: "2026-12-31T08:44:15Z"
    message: ReplicaSet "web-primary-598469b4f8" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: c12a2190a8351636
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:15Z"
  labels:
    app: web
    haldane.dev/canary: web
    haldane.dev/seal: 8b0e10e5f84e74f8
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
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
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
    time: "2026-12-31T08:44:15Z"
  name: web
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "756"
  uid: 66869ac3-e6bb-4144-996a-72e60d75e186
spec:
  clusterIP: 10.96.207.178
  clusterIPs:
  - 10.96.207.178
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
    app: web-primary
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: 013449720ba884c4
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:14Z"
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
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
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
    time: "2026-12-31T08:44:14Z"
  name: web-canary
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "717"
  uid: b79db449-dd6c-4f7b-8e71-88803e373a5b
spec:
  clusterIP: 10.96.230.152
  clusterIPs:
  - 10.96.230.152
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
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: b2fbc0d998d31fc4
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:14Z"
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
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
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
    time: "2026-12-31T08:44:14Z"
  name: web-primary
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "714"
  uid: c997a896-c32c-4115-934d-a21fcf1fafcd
spec:
  clusterIP: 10.96.140.181
  clusterIPs:
  - 10.96.140.181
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
    app: web-primary
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
  managedFields:
  - apiVersion: autoscaling/v2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:maxReplicas: {}
        f:metrics: {}
        f:minReplicas: {}
        f:scaleTargetRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:14Z"
  name: web
  namespace: running
  resourceVersion: "683"
  uid: 42d347be-8b15-423f-a1d1-be10e4f4327e
spec:
  maxReplicas: 5
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 2
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
status:
  currentMetrics: null
  desiredReplicas: 0
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  annotations:
    haldane.dev/applied: 80f261434d6d4e85
  creationTimestamp: "2026-12-31T08:44:15Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: a77a5370c85fb678
  managedFields:
  - apiVersion: autoscaling/v2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
        f:labels:
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:spec:
        f:maxReplicas: {}
        f:metrics: {}
        f:minReplicas: {}
        f:scaleTargetRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:44:15Z"
  name: web-primary
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "721"
  uid: c66000a6-bfdd-4278-a88e-bceacdd71fbd
spec:
  maxReplicas: 5
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 2
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web-primary
status:
  currentMetrics: null
  desiredReplicas: 0
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    haldane.dev/applied: b62b8c09d9749f7f
    haldane.dev/retreat: '{"spec":{"weighted":{"services":[{"name":"web-primary","namespace":"running","port":80,"weight":100}]}}}'
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:15Z"
  generation: 2
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: 8b0e10e5f84e74f8
  managedFields:
  - apiVersion: traefik.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
          f:haldane.dev/retreat: {}
          f:helm.toolkit.fluxcd.io/driftDetection: {}
          f:kustomize.toolkit.fluxcd.io/reconcile: {}
        f:labels:
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"11ea6860-3dec-4ba3-b4e4-056da144031b"}: {}
      f:spec:
        .: {}
        f:weighted:
          .: {}
          f:services: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:44:21Z"
  name: web
  namespace: running
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 11ea6860-3dec-4ba3-b4e4-056da144031b
  resourceVersion: "808"
  uid: 106ac817-f062-4254-9d12-25d64f849a96
spec:
  weighted:
    services:
    - name: web-primary
      namespace: running
      port: 80
      weight: 50
    - name: web-canary
      namespace: running
      port: 80
      weight: 50
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  creationTimestamp: "2026-12-31T08:44:14Z"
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
    time: "2026-12-31T08:44:14Z"
  name: web
  namespace: running
  resourceVersion: "690"
  uid: aaaa9c3b-7642-4a1a-892b-0af17b5cb79e
spec:
  routes:
  - kind: Rule
    match: Host("web.running.example")
    services:
    - kind: TraefikService
      name: web
