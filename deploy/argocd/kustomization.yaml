# Adds the Capstan sidecar to a kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: capstan-plugin
    files: [plugin.yaml]
patches:
  - path: sidecar.yaml
    target:
      kind: Deployment
      name: argocd-repo-server
