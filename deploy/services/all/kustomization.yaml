apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../server
nameSuffix: -all
labels:
  - pairs:
      app.kubernetes.io/component: all
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --drain-timeout=5m
