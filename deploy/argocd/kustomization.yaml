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
replacements:
  # The repo server hands out git passwords on a socket. The containers of a Pod share /dev/shm, where it also puts SSH keys.
  - sourceValue: /dev/shm/reposerver-ask-pass.sock
    targets:
      - select:
          kind: Deployment
          name: argocd-repo-server
        fieldPaths:
          - spec.template.spec.containers.*.env.[name=ARGOCD_ASK_PASS_SOCK].value
        options:
          create: true
