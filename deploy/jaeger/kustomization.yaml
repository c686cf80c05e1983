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
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        template:
          spec:
            containers:
              - name: capstan
                env:
                  - name: OTEL_EXPORTER_OTLP_ENDPOINT
                    value: http://jaeger:4318
