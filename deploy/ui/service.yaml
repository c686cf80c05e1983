- op: remove
  path: /spec/clusterIP
- op: replace
  path: /spec/ports/0
  value:
    name: https
    port: 443
    targetPort: https
    appProtocol: https
