# Blocks that are empty, or that leave the CRD something to fill in.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service:
    port: 80
    gatewayRefs: [{name: public}]
    gateways: []
    retries: {}
    headers: {request: {}, response: {remove: []}}
    match:
      - uri: {exact: /api}
        method: {exact: POST}
        headers: {x-tier: {regex: gold|silver}, x-app: {exact: ios}}
        queryParams: {v: {exact: "2"}, lang: {regex: en.*}}
      - uri: {regex: "/items/[0-9]+"}
      - method: {exact: GET}
    rewrite: {uri: /v2}
    corsPolicy: {allowOrigin: ["*"]}
  analysis: {interval: 1m, threshold: 5, stepWeight: 10}
