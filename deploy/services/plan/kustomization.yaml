apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../server
nameSuffix: -plan
labels:
  - pairs:
      app.kubernetes.io/component: plan
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args/1
        value: plan
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --build-endpoint=capstan-build.$(NAMESPACE).svc:7443
