# Installs the ManifestSet CRD and the controller, which runs the services in its own process.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capstan
resources:
  - ../namespace
  - crd.yaml
  - rights.yaml
  - deployment.yaml
  - receiver.yaml
labels:
  - pairs:
      app.kubernetes.io/name: capstan
      app.kubernetes.io/component: controller
    includeSelectors: true
