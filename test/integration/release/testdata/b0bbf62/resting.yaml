apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  creationTimestamp: "2026-12-31T08:43:46Z"
  generation: 1
  managedFields:
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:analysis:
          f:interval: {}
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
    time: "2026-12-31T08:43:46Z"
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:canaryWeight: {}
        f:checks: {}
        f:conditions: {}
        f:failedChecks: {}
        f:history: {}
        f:iterations: {}
        f:lastAppliedSpec: {}
        f:lastPromotedSpec: {}
        f:lastTransitionTime: {}
        f:message: {}
        f:observedGeneration: {}
        f:phase: {}
        f:previousRevision: {}
        f:promotedRevision: {}
        f:provider: {}
        f:resources: {}
        f:revision: {}
        f:takenRevision: {}
        f:target: {}
        f:trackedConfigs:
          .: {}
          f:configmap/settings: {}
          f:secret/login: {}
    manager: haldane
    operation: Update
    subresource: status
    time: "2026-12-31T08:43:59Z"
  name: web
  namespace: resting
  resourceVersion: "496"
  uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
spec:
  analysis:
    interval: 1s
    metrics:
    - name: errors
      query: vector(0)
      threshold: 1
    stepWeights:
    - 50
    threshold: 2
  autoscalerRef:
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    name: web
  service:
    port: 80
    targetPort: http
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
status:
  canaryWeight: 0
  checks:
  - max: 1
    name: errors
    result: Pass
    trail:
    - result: Pass
      time: "2026-12-31T08:43:53Z"
      value: 0
      weight: 50
    value: 0
  conditions:
  - lastTransitionTime: "2026-12-31T08:43:59Z"
    lastUpdateTime: "2026-12-31T08:43:59Z"
    message: Canary analysis completed successfully, promotion finished.
    reason: Succeeded
    status: "True"
    type: Promoted
  failedChecks: 0
  history:
  - endedAt: "2026-12-31T08:43:59Z"
    id: 1
    images:
    - app:2
    outcome: Promoted
    reason: it passed its analysis
    revision: f54685ddfd
    startedAt: "2026-12-31T08:43:52Z"
    strategy: canary
  iterations: 0
  lastAppliedSpec: f54685ddfd
  lastPromotedSpec: f54685ddfd
  lastTransitionTime: "2026-12-31T08:43:59Z"
  message: 'revision f54685ddfd was promoted: it passed its analysis'
  observedGeneration: 1
  phase: Succeeded
  previousRevision: 99664fcc47
  promotedRevision: f54685ddfd
  provider: traefik
  resources:
  - scaledobjects.keda.sh
  - traefikservices.traefik.io
  revision: f54685ddfd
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
  creationTimestamp: "2026-12-31T08:43:45Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:MESSAGE: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:43:45Z"
  name: settings
  namespace: resting
  resourceVersion: "319"
  uid: 48ee2446-4f30-4dd9-8540-8aecd179a3cc
---
apiVersion: v1
data:
  MESSAGE: first
immutable: true
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:43:46Z"
  name: settings-primary-f0aa2382af
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "334"
  uid: 78bb75f0-1b2e-4b09-adf8-fd971cfbdc9d
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:43:46Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:stringData:
        f:PASSWORD: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:43:46Z"
  name: login
  namespace: resting
  resourceVersion: "323"
  uid: 9daa639e-cc0f-49ef-b5a8-857d0d3d3aab
type: Opaque
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
      f:type: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:43:46Z"
  name: login-primary-e1342254f8
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "335"
  uid: 1b5c2ef2-4a65-488a-b78d-e34adb6d94d9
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
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:43:46Z"
  name: web-99664fcc47
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "336"
  uid: 0b00b3c9-428d-4a24-b06a-6b83925c5dd8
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
  creationTimestamp: "2026-12-31T08:43:52Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:43:52Z"
  name: web-f54685ddfd
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "398"
  uid: 569ede06-1320-4c44-abf9-5041c9c76c27
revision: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
  creationTimestamp: "2026-12-31T08:43:45Z"
  generation: 5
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
    time: "2026-12-31T08:43:52Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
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
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T08:43:59Z"
  name: web
  namespace: resting
  resourceVersion: "510"
  uid: b04e9813-4d3a-4e2f-8e02-a3b8ad620b05
spec:
  progressDeadlineSeconds: 600
  replicas: 0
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
  conditions:
  - lastTransitionTime: "2026-12-31T08:43:45Z"
    lastUpdateTime: "2026-12-31T08:43:52Z"
    message: ReplicaSet "web-6fb76cb5d6" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  - lastTransitionTime: "2026-12-31T08:43:52Z"
    lastUpdateTime: "2026-12-31T08:43:52Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  observedGeneration: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
    haldane.dev/applied: 4a58928166eca102
    haldane.dev/revision: f54685ddfd
  creationTimestamp: "2026-12-31T08:43:46Z"
  generation: 3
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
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
    time: "2026-12-31T08:43:53Z"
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
    time: "2026-12-31T08:43:54Z"
  name: web-primary
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "477"
  uid: 67014432-8fd9-4e69-9462-adcbeb3cad53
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
  - lastTransitionTime: "2026-12-31T08:43:46Z"
    lastUpdateTime: "2026-12-31T08:43:46Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T08:43:46Z"
    lastUpdateTime: "2026-12-31T08:43:54Z"
    message: ReplicaSet "web-primary-7576df7d99" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 3
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: ae09c3a659de3d20
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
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
    time: "2026-12-31T08:43:46Z"
  name: web
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "376"
  uid: df327562-dded-4da2-95fe-9ab537f04486
spec:
  clusterIP: 10.96.206.166
  clusterIPs:
  - 10.96.206.166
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
    haldane.dev/applied: 039def1e6a3f8fba
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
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
    time: "2026-12-31T08:43:46Z"
  name: web-canary
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "342"
  uid: 2840169a-47e6-409e-becb-9f965152fbd3
spec:
  clusterIP: 10.96.103.139
  clusterIPs:
  - 10.96.103.139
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
    haldane.dev/applied: 87a1e103d5349506
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:43:46Z"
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
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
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
    time: "2026-12-31T08:43:46Z"
  name: web-primary
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "339"
  uid: 48b90a94-a7fb-49d4-adf7-497d358d7849
spec:
  clusterIP: 10.96.116.206
  clusterIPs:
  - 10.96.116.206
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
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    autoscaling.keda.sh/paused-replicas: "0"
    haldane.dev/original: '{"canary":"web","values":{"key":"autoscaling.keda.sh/paused-replicas","value":"0"}}'
  creationTimestamp: "2026-12-31T08:43:45Z"
  generation: 1
  managedFields:
  - apiVersion: keda.sh/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:minReplicaCount: {}
        f:scaleTargetRef:
          f:name: {}
        f:triggers: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:43:45Z"
  - apiVersion: keda.sh/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:autoscaling.keda.sh/paused-replicas: {}
          f:haldane.dev/original: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:43:59Z"
  name: web
  namespace: resting
  resourceVersion: "498"
  uid: 00972e8a-5abb-461d-b125-548b06dbcd91
spec:
  minReplicaCount: 2
  scaleTargetRef:
    name: web
  triggers:
  - metadata:
      value: "50"
    metricType: Utilization
    type: cpu
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  annotations:
    haldane.dev/applied: dd5d91eb53c56563
  creationTimestamp: "2026-12-31T08:43:46Z"
  generation: 1
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: a77a5370c85fb678
  managedFields:
  - apiVersion: keda.sh/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haldane.dev/applied: {}
        f:labels:
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
      f:spec:
        f:minReplicaCount: {}
        f:scaleTargetRef:
          f:name: {}
        f:triggers: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:43:46Z"
  name: web-primary
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "346"
  uid: a21cad8a-d366-49a0-a2f6-afbf7f1972ea
spec:
  minReplicaCount: 2
  scaleTargetRef:
    name: web-primary
  triggers:
  - metadata:
      value: "50"
    metricType: Utilization
    type: cpu
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    haldane.dev/applied: 3b6f1b80cbabe035
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:43:46Z"
  generation: 3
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
          f:helm.toolkit.fluxcd.io/driftDetection: {}
          f:kustomize.toolkit.fluxcd.io/reconcile: {}
        f:labels:
          f:haldane.dev/canary: {}
          f:haldane.dev/seal: {}
        f:ownerReferences:
          k:{"uid":"59c9105a-4e0b-452e-8f52-3b9a1556ba72"}: {}
      f:spec:
        .: {}
        f:weighted:
          .: {}
          f:services: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:43:54Z"
  name: web
  namespace: resting
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 59c9105a-4e0b-452e-8f52-3b9a1556ba72
  resourceVersion: "480"
  uid: fa981a4a-11bc-4f28-9219-edc19cedd046
spec:
  weighted:
    services:
    - name: web-primary
      namespace: resting
      port: 80
      weight: 100
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  creationTimestamp: "2026-12-31T08:43:45Z"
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
    time: "2026-12-31T08:43:45Z"
  name: web
  namespace: resting
  resourceVersion: "312"
  uid: 7e447914-17ab-4ab3-8b0d-9178ae6153c0
spec:
  routes:
  - kind: Rule
    match: Host("web.resting.example")
    services:
    - kind: TraefikService
      name: web
