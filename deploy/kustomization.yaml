# Installs the four services. docs/deployment.md says how.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace
  - services/build
  - services/plan
  - services/apply
  - services/inspect
