# Installs the four services as one Deployment, capstan-all.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../namespace
  - ../services/all
