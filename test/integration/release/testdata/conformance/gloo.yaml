upstreamRef: {apiVersion: gloo.solo.io/v1, kind: Upstream, name: settings}
---
apiVersion: gloo.solo.io/v1
kind: Upstream
metadata: {name: settings}
spec:
  useHttp2: true
  httpProxyHostname: proxy.example:3128
  connectionConfig: {maxRequestsPerConnection: 51}
  loadBalancerConfig: {roundRobin: {slowStartConfig: {minWeightPercent: 20}}}
