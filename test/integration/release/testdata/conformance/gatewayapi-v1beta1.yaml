service:
  hosts: [web.NAMESPACE.example]
  gatewayRefs: [{name: sandbox, namespace: sandbox-system}]
