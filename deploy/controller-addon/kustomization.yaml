# The controller without its Namespace, for a kustomization that also installs the services.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../controller
patches:
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata:
        name: capstan
