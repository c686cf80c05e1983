apiVersion: v1
kind: Namespace
metadata:
  name: capstan
  # The services and the controller both bring it. Whichever comes first makes it, and neither takes it from the other.
  annotations:
    capstan.dev/mode: EnsureExists
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
    pod-security.kubernetes.io/audit: restricted
