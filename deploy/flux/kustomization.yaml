# Lets the controller fetch artifacts from Flux, for --flux-host. Flux's own policies admit only its namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - network.yaml
