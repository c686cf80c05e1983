# No role is bound to this account: every request to Kubernetes is made with the caller's token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capstan
