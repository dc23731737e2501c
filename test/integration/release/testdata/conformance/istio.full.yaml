# Every field that Istio honours, in the forms that its CRDs' rules are strictest about.
service:
  hosts: [web.example.com]
  gateways: [edge/public, mesh]
  additionalPorts: [{name: grpc, port: 9000}]
  apex: {labels: {team: shop}}
  match:
    - {name: cart, uri: {prefix: /cart}, ignoreUriCase: true, scheme: {exact: https}, method: {regex: GET|POST}, authority: {prefix: web.}}
    - {headers: {x-app: {}}, withoutHeaders: {x-bot: {exact: "1"}}, queryParams: {v: {exact: "2"}}}
    - {port: 80, sourceLabels: {app: front}, sourceNamespace: shop, gateways: [mesh]}
  rewrite: {uri: /, authority: web.internal}
  timeout: 0s
  retries: {attempts: 3, perTryTimeout: 1.5s, retryOn: "5xx,reset"}
  headers: {request: {add: {x-a: "1"}, set: {x-b: "2"}, remove: [x-c]}, response: {add: {Set-Cookie: a=b}}}
  corsPolicy:
    allowOrigin: ["https://example.com"]
    allowOrigins: [{prefix: "https://"}]
    allowMethods: [GET]
    allowHeaders: [authorization]
    exposeHeaders: [x-total]
    allowCredentials: true
    maxAge: 7d
  trafficPolicy:
    connectionPool:
      http: {h2UpgradePolicy: UPGRADE, http1MaxPendingRequests: 1, http2MaxRequests: 2, maxRequestsPerConnection: 3, maxRetries: 4, idleTimeout: 1m}
    loadBalancer:
      consistentHash: {httpCookie: {name: user, path: /, ttl: 0s}, minimumRingSize: 64}
      localityLbSetting: {enabled: false, distribute: [{from: "a/*", to: {"a/*": 100}}]}
      warmupDurationSecs: 60s
    outlierDetection:
      {interval: 10s, baseEjectionTime: 1m, consecutive5xxErrors: 0, consecutiveGatewayErrors: 3, consecutiveLocalOriginFailures: 2,
       splitExternalLocalOriginErrors: true, maxEjectionPercent: 50, minHealthPercent: 10}
    tls: {mode: MUTUAL, caCertificates: /ca, clientCertificate: /crt, privateKey: /key, sni: web, subjectAltNames: [web]}
