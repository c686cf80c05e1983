# For the Prometheus Operator: scrapes the controller, and alerts on its ManifestSets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capstan
resources:
  - monitor.yaml
  - rules.yaml
labels:
  - pairs:
      app.kubernetes.io/name: capstan
      app.kubernetes.io/component: monitoring
