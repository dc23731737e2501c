# features: {Splits:true Matches:true Mirrors:true Sticks:true}
--- # {CanaryWeight:30 Mirror:false Cookies:{Canary:canary=new Primary:primary=kept Expired:canary=old}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 0
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 100
    filters:
    - responseHeaderModifier:
        add:
        - name: x-team
          value: checkout
      type: ResponseHeaderModifier
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: ^(.*; *)?canary=new *(;.*)?$
      path:
        type: PathPrefix
        value: /
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 100
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 0
    filters:
    - responseHeaderModifier:
        add:
        - name: x-team
          value: checkout
      type: ResponseHeaderModifier
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: ^(.*; *)?primary=kept *(;.*)?$
      path:
        type: PathPrefix
        value: /
  - backendRefs:
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: primary=kept; Max-Age=90; Domain=example.com; HttpOnly; Partitioned;
              Path=/shop; SameSite=None; Secure
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 70
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=new; Max-Age=3600; Domain=example.com; HttpOnly; Partitioned;
              Path=/shop; SameSite=None; Secure
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 30
    filters:
    - responseHeaderModifier:
        add:
        - name: x-team
          value: checkout
      type: ResponseHeaderModifier
    matches:
    - path:
        type: PathPrefix
        value: /
--- # {CanaryWeight:0 Mirror:false Cookies:{Canary: Primary:primary=kept Expired:canary=old}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    helm.toolkit.fluxcd.io/driftDetection: disabled
    kustomize.toolkit.fluxcd.io/reconcile: disabled
  name: web
  namespace: shop
spec:
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 100
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 0
    filters:
    - responseHeaderModifier:
        add:
        - name: x-team
          value: checkout
        - name: Set-Cookie
          value: canary=old; Max-Age=-1; Domain=example.com; HttpOnly; Partitioned;
            Path=/shop; SameSite=None; Secure
      type: ResponseHeaderModifier
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: ^(.*; *)?canary=old *(;.*)?$
      path:
        type: PathPrefix
        value: /
  - backendRefs:
    - group: ""
      kind: Service
      name: web-primary
      port: 80
      weight: 100
    - group: ""
      kind: Service
      name: web-canary
      port: 80
      weight: 0
    filters:
    - responseHeaderModifier:
        add:
        - name: x-team
          value: checkout
      type: ResponseHeaderModifier
    matches:
    - path:
        type: PathPrefix
        value: /
