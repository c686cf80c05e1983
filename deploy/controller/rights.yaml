apiVersion: v1
kind: ServiceAccount
metadata:
  name: capstan-controller
---
# It can neither read nor write a member, a Secret or a source. For that it acts as a tenant's ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capstan-controller
rules:
  - apiGroups: [capstan.dev]
    resources: [manifestsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [capstan.dev]
    resources: [manifestsets/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [capstan]
    verbs: [impersonate]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To tell that a namespace is being deleted, which a finalizer must not hold up for ever.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capstan-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: capstan-controller
subjects:
  - kind: ServiceAccount
    name: capstan-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capstan-controller
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capstan-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: capstan-controller
subjects:
  - kind: ServiceAccount
    name: capstan-controller
---
# For people. Whoever may write a ManifestSet has the rights of the namespace's ServiceAccount "capstan", as has whoever
# may start a Pod there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capstan-manifestset-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [capstan.dev]
    resources: [manifestsets]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capstan-manifestset-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [capstan.dev]
    resources: [manifestsets]
    verbs: [get, list, watch]
