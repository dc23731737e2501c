apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  creationTimestamp: "2026-12-31T08:44:00Z"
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
    time: "2026-12-31T08:44:00Z"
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
    time: "2026-12-31T08:44:13Z"
  name: web
  namespace: failed
  resourceVersion: "663"
  uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
spec:
  analysis:
    interval: 1s
    metrics:
    - name: errors
      query: vector(9)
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
  canaryWeight: 0
  checks:
  - max: 1
    message: Halt web.failed advancement errors 9.00 > 1
    name: errors
    result: Fail
    trail:
    - result: Fail
      time: "2026-12-31T08:44:07Z"
      value: 9
      weight: 50
    - result: Fail
      time: "2026-12-31T08:44:08Z"
      value: 9
      weight: 50
    value: 9
  conditions:
  - lastTransitionTime: "2026-12-31T08:44:08Z"
    lastUpdateTime: "2026-12-31T08:44:08Z"
    message: Canary analysis failed, Deployment scaled to zero.
    reason: Failed
    status: "False"
    type: Promoted
  failedChecks: 0
  history:
  - endedAt: "2026-12-31T08:44:08Z"
    id: 1
    images:
    - app:bad
    outcome: RolledBack
    reason: 'failed checks threshold reached 2: Halt web.failed advancement errors
      9.00 > 1'
    revision: 6d5db7d7c6
    startedAt: "2026-12-31T08:44:06Z"
    strategy: canary
  iterations: 0
  lastAppliedSpec: 6d5db7d7c6
  lastPromotedSpec: 99664fcc47
  lastTransitionTime: "2026-12-31T08:44:13Z"
  message: 'revision 6d5db7d7c6 was rolled back: failed checks threshold reached 2:
    Halt web.failed advancement errors 9.00 > 1'
  observedGeneration: 1
  phase: Failed
  promotedRevision: 99664fcc47
  provider: traefik
  resources:
  - horizontalpodautoscalers.autoscaling
  - traefikservices.traefik.io
  revision: 6d5db7d7c6
  takenRevision: 6d5db7d7c6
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
  creationTimestamp: "2026-12-31T08:44:00Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:MESSAGE: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:00Z"
  name: settings
  namespace: failed
  resourceVersion: "533"
  uid: f801dde4-4a4a-4c42-956f-494fb6d78f81
---
apiVersion: v1
data:
  MESSAGE: first
immutable: true
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:00Z"
  name: settings-primary-f0aa2382af
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "548"
  uid: d8c71ffa-d409-49c1-88d4-7400ece2078e
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:44:00Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:stringData:
        f:PASSWORD: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:44:00Z"
  name: login
  namespace: failed
  resourceVersion: "534"
  uid: c73d7086-8fe7-42d1-9a9f-d6f7bc2a75b4
type: Opaque
---
apiVersion: v1
data:
  PASSWORD: ZXhhbXBsZQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
      f:type: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:00Z"
  name: login-primary-e1342254f8
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "549"
  uid: 024bbf5f-c9c3-4d38-a79c-d12ee5a9acd5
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
  id: 6d5db7d7c6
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
        image: app:bad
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
        image: app:bad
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
  creationTimestamp: "2026-12-31T08:44:06Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: bbc65d5e8955ac03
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:06Z"
  name: web-6d5db7d7c6
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "616"
  uid: 10e2d1fc-e938-4be3-8a47-41ca0b36ecbd
revision: 2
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
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:00Z"
  name: web-99664fcc47
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "550"
  uid: 6d634464-6782-4463-801a-9f31eced31ba
revision: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
  creationTimestamp: "2026-12-31T08:43:59Z"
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
    time: "2026-12-31T08:44:06Z"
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
    time: "2026-12-31T08:44:13Z"
  name: web
  namespace: failed
  resourceVersion: "676"
  uid: 15dd8e01-40dd-412a-91d6-d3484c55a03a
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
        image: app:bad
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
  - lastTransitionTime: "2026-12-31T08:44:06Z"
    lastUpdateTime: "2026-12-31T08:44:06Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T08:43:59Z"
    lastUpdateTime: "2026-12-31T08:44:06Z"
    message: ReplicaSet "web-7d6f65b659" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    haldane.dev/applied: ea7a2a6de6f34515
    haldane.dev/revision: 99664fcc47
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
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
    time: "2026-12-31T08:44:00Z"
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
    time: "2026-12-31T08:44:00Z"
  name: web-primary
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "586"
  uid: b06fe9d0-1323-466d-a715-65b7b5bff75a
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
  - lastTransitionTime: "2026-12-31T08:44:00Z"
    lastUpdateTime: "2026-12-31T08:44:00Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T08:44:00Z"
    lastUpdateTime: "2026-12-31T08:44:00Z"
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
    haldane.dev/original: '{"canary":"web","values":{"selector":{"app":"web"},"ports":[{"name":"web","protocol":"TCP","port":80,"targetPort":"http"},{"name":"admin","protocol":"TCP","port":9000,"targetPort":9000}]}}'
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:43:59Z"
  labels:
    team: shop
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:team: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:targetPort: {}
          k:{"port":9000,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
        f:sessionAffinity: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T08:43:59Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:haldane.dev/original: {}
          f:helm.toolkit.fluxcd.io/driftDetection: {}
          f:kustomize.toolkit.fluxcd.io/reconcile: {}
      f:spec:
        f:selector: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T08:44:00Z"
  name: web
  namespace: failed
  resourceVersion: "589"
  uid: 7e91ceb0-3da1-4f07-9176-12a3e5c429da
spec:
  clusterIP: 10.96.120.145
  clusterIPs:
  - 10.96.120.145
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: web
    port: 80
    protocol: TCP
    targetPort: http
  - name: admin
    port: 9000
    protocol: TCP
    targetPort: 9000
  selector:
    app: web-primary
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP:
      timeoutSeconds: 10800
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: 6c826e87ac536bea
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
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
    time: "2026-12-31T08:44:00Z"
  name: web-canary
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "556"
  uid: fa0c6f24-c0c4-4d73-b55f-c05c3d21bccf
spec:
  clusterIP: 10.96.246.220
  clusterIPs:
  - 10.96.246.220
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
    haldane.dev/applied: 8c7394fa72e869bf
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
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
    time: "2026-12-31T08:44:00Z"
  name: web-primary
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "553"
  uid: 1372cd5a-7d02-4264-ad9e-1410c5c01a3d
spec:
  clusterIP: 10.96.212.134
  clusterIPs:
  - 10.96.212.134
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
  creationTimestamp: "2026-12-31T08:43:59Z"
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
    time: "2026-12-31T08:43:59Z"
  name: web
  namespace: failed
  resourceVersion: "516"
  uid: e39aaea7-4522-41a3-a750-7e1cdfd7f6a9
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
    haldane.dev/applied: 21c542ea0c752a7d
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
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
    time: "2026-12-31T08:44:00Z"
  name: web-primary
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "560"
  uid: 755b6603-087e-4183-9f26-24e51867c8ee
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
    haldane.dev/applied: cbb5aa0c479d78b1
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T08:44:00Z"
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
          k:{"uid":"70dc60b4-c7ef-4d76-84ba-d70f89afa40e"}: {}
      f:spec:
        .: {}
        f:weighted:
          .: {}
          f:services: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T08:44:08Z"
  name: web
  namespace: failed
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: 70dc60b4-c7ef-4d76-84ba-d70f89afa40e
  resourceVersion: "651"
  uid: fc044dda-9dc5-4d3d-a791-38c4ca6938cb
spec:
  weighted:
    services:
    - name: web-primary
      namespace: failed
      port: 80
      weight: 100
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  creationTimestamp: "2026-12-31T08:43:59Z"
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
    time: "2026-12-31T08:43:59Z"
  name: web
  namespace: failed
  resourceVersion: "519"
  uid: f215a87f-d6cd-4e34-bdd2-faaf2c620a8d
spec:
  routes:
  - kind: Rule
    match: Host("web.failed.example")
    services:
    - kind: TraefikService
      name: web
