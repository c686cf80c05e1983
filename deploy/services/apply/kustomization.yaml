apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../server
nameSuffix: -apply
labels:
  - pairs:
      app.kubernetes.io/component: apply
    includeSelectors: true
patches:
  - target:
      kind: Deployment
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args/1
        value: apply
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --build-endpoint=capstan-build.$(NAMESPACE).svc:7443
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --plan-endpoint=capstan-plan.$(NAMESPACE).svc:7443
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --drain-timeout=5m
