# Makes approving a plan of a ManifestSet a right of its own. It needs Kubernetes 1.30.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - policy.yaml
  - role.yaml
labels:
  - pairs:
      app.kubernetes.io/name: capstan
      app.kubernetes.io/component: approval
