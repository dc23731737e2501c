service:
  match: [{uri: {prefix: /shop}}]
  timeout: 5s
  retries: {attempts: 2, perTryTimeout: 1s, retryOn: "5xx,reset"}
