# Both cookies with every attribute, beside the user's own response header.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: release, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  service:
    port: 80
    gatewayRefs: [{name: public}]
    headers: {response: {add: {x-team: checkout}}}
  analysis:
    interval: 1m30s
    threshold: 5
    stepWeight: 10
    sessionAffinity:
      cookieName: canary
      primaryCookieName: primary
      maxAge: 3600
      domain: example.com
      path: /shop
      sameSite: None
      httpOnly: true
      secure: true
      partitioned: true
