# Adds a Jaeger that keeps traces in memory, and has Capstan send its spans there.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - jaeger.yaml
  - network.yaml
patches:
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/name=capstan
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: OTEL_EXPORTER_OTLP_ENDPOINT
          value: http://jaeger:4318
