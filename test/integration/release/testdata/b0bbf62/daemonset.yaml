apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  creationTimestamp: "2026-12-31T09:49:12Z"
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
        f:service:
          f:port: {}
          f:targetPort: {}
        f:targetRef:
          f:apiVersion: {}
          f:kind: {}
          f:name: {}
    manager: sandbox
    operation: Apply
    time: "2026-12-31T09:49:12Z"
  - apiVersion: flagger.app/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:canaryWeight: {}
        f:conditions: {}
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
        f:takenRevision: {}
        f:target: {}
    manager: haldane
    operation: Update
    subresource: status
    time: "2026-12-31T09:49:17Z"
  name: web
  namespace: daemonset
  resourceVersion: "346"
  uid: d8733d2d-53ef-4dba-a80d-89573fef7717
spec:
  analysis:
    interval: 1s
    stepWeights:
    - 25
    - 50
    threshold: 2
  service:
    port: 80
    targetPort: http
  targetRef:
    apiVersion: apps/v1
    kind: DaemonSet
    name: web
status:
  canaryWeight: 0
  conditions:
  - lastTransitionTime: "2026-12-31T09:49:17Z"
    lastUpdateTime: "2026-12-31T09:49:17Z"
    message: DaemonSet initialization completed.
    reason: Initialized
    status: "True"
    type: Promoted
  failedChecks: 0
  iterations: 0
  lastAppliedSpec: 79c4575c75
  lastPromotedSpec: 79c4575c75
  lastTransitionTime: "2026-12-31T09:49:17Z"
  message: the primary runs revision 79c4575c75
  observedGeneration: 1
  phase: Initialized
  promotedRevision: 79c4575c75
  provider: traefik
  resources:
  - traefikservices.traefik.io
  revision: 79c4575c75
  takenRevision: 79c4575c75
  target: DaemonSet/web
---
apiVersion: apps/v1
data:
  format: 1
  id: 79c4575c75
  primary:
    metadata:
      labels:
        app: web-primary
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
  selector:
    matchLabels:
      app: web-primary
  source:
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
kind: ControllerRevision
metadata:
  creationTimestamp: "2026-12-31T09:49:12Z"
  labels:
    haldane.dev/canary: web
    haldane.dev/seal: f5bb739a37e6c7f8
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
      f:revision: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T09:49:12Z"
  name: web-79c4575c75
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "321"
  uid: 9f27766e-2e5a-4201-a74f-0af9054c8522
revision: 1
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    deprecated.daemonset.template.generation: "2"
  creationTimestamp: "2026-12-31T09:49:12Z"
  generation: 2
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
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
    time: "2026-12-31T09:49:12Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:template:
          f:spec:
            f:nodeSelector: {}
    manager: haldane
    operation: Update
    time: "2026-12-31T09:49:17Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:currentNumberScheduled: {}
        f:desiredNumberScheduled: {}
        f:numberMisscheduled: {}
        f:numberReady: {}
        f:observedGeneration: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T09:49:17Z"
  name: web
  namespace: daemonset
  resourceVersion: "352"
  uid: a677448f-29b6-4d49-9ed4-dc1c2ce971c7
spec:
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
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
      nodeSelector:
        flagger.app/scale-to-zero: "true"
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
  updateStrategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
status:
  currentNumberScheduled: 0
  desiredNumberScheduled: 0
  numberMisscheduled: 1
  numberReady: 0
  observedGeneration: 2
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    deprecated.daemonset.template.generation: "1"
    haldane.dev/applied: b646679d5fc2f8c5
    haldane.dev/revision: 79c4575c75
  creationTimestamp: "2026-12-31T09:49:12Z"
  generation: 1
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
      f:spec:
        f:revisionHistoryLimit: {}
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
        f:updateStrategy:
          f:rollingUpdate:
            f:maxSurge: {}
            f:maxUnavailable: {}
          f:type: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T09:49:12Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:currentNumberScheduled: {}
        f:desiredNumberScheduled: {}
        f:numberAvailable: {}
        f:numberReady: {}
        f:observedGeneration: {}
        f:updatedNumberScheduled: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T09:49:12Z"
  name: web-primary
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "336"
  uid: d1068d7c-6e4c-4ee4-983f-425c80c167fd
spec:
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web-primary
  template:
    metadata:
      labels:
        app: web-primary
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
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
status:
  currentNumberScheduled: 1
  desiredNumberScheduled: 1
  numberAvailable: 1
  numberMisscheduled: 0
  numberReady: 1
  observedGeneration: 1
  updatedNumberScheduled: 1
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    haldane.dev/applied: a97fd35a01c6d81a
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:12Z"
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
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
    time: "2026-12-31T09:49:12Z"
  name: web
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "342"
  uid: 91c641ab-58ab-4d38-956a-52ab414d625e
spec:
  clusterIP: 10.96.101.140
  clusterIPs:
  - 10.96.101.140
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
    haldane.dev/applied: e4ff80aa80d3abc5
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:12Z"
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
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
    time: "2026-12-31T09:49:12Z"
  name: web-canary
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "327"
  uid: 4d787852-1fd1-410a-97e4-1c50e5065194
spec:
  clusterIP: 10.96.200.215
  clusterIPs:
  - 10.96.200.215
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
    haldane.dev/applied: f16165c52bcd6350
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:12Z"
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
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
    time: "2026-12-31T09:49:12Z"
  name: web-primary
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "324"
  uid: 712a4a7c-0f65-483c-8e5c-568a90e4e034
spec:
  clusterIP: 10.96.40.239
  clusterIPs:
  - 10.96.40.239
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
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    haldane.dev/applied: ef67f7b04b7d07e4
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  creationTimestamp: "2026-12-31T09:49:12Z"
  generation: 1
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
          k:{"uid":"d8733d2d-53ef-4dba-a80d-89573fef7717"}: {}
      f:spec:
        .: {}
        f:weighted:
          .: {}
          f:services: {}
    manager: haldane
    operation: Apply
    time: "2026-12-31T09:49:12Z"
  name: web
  namespace: daemonset
  ownerReferences:
  - apiVersion: flagger.app/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: Canary
    name: web
    uid: d8733d2d-53ef-4dba-a80d-89573fef7717
  resourceVersion: "340"
  uid: fdad98c5-63db-4e81-881b-635e2ff96151
spec:
  weighted:
    services:
    - name: web-primary
      namespace: daemonset
      port: 80
      weight: 100
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  creationTimestamp: "2026-12-31T09:49:12Z"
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
    time: "2026-12-31T09:49:12Z"
  name: web
  namespace: daemonset
  resourceVersion: "311"
  uid: 894ed549-d9b4-4834-b3c3-e5465964a399
spec:
  routes:
  - kind: Rule
    match: Host("web.daemonset.example")
    services:
    - kind: TraefikService
      name: web
