# No built-in role includes it. Without the verb update, the policy lets its patches change no spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capstan-approver
rules:
  - apiGroups: [capstan.dev]
    resources: [manifestsets]
    verbs: [get, list, watch, patch, approve]
