# The four services and the controller. A release has this as install.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../namespace
  - ../services/build
  - ../services/plan
  - ../services/apply
  - ../services/inspect
  - ../controller-addon
