# What every `capstan serve` needs. An overlay gives it a name, a component label and its own arguments.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capstan
resources:
  - account.yaml
  - deployment.yaml
  - service.yaml
  - network.yaml
  - scaling.yaml
labels:
  - pairs:
      app.kubernetes.io/name: capstan
    includeSelectors: true
