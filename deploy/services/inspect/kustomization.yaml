apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../server
nameSuffix: -inspect
labels:
  - pairs:
      app.kubernetes.io/component: inspect
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args/1
        value: inspect
