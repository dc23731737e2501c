# An A/B test with every form of condition. The second service match has more conditions than some entries.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service:
    port: 80
    gatewayRefs: [{name: public}]
    match:
      - uri: {prefix: /shop}
      - headers: {x-app: {exact: ios}, x-tier: {exact: gold}}
  analysis:
    interval: 1m
    threshold: 5
    iterations: 3
    match:
      - headers: {x-user: {suffix: "@example.com"}, user-agent: {prefix: Shop/2.0 (beta)}}
      - headers: {cookie: {regex: "^(.*; )?beta=1(;.*)?$"}}
        queryParams: {lang: {prefix: en}, beta: {exact: "1"}}
