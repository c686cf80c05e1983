# The web page, for people who sign in with their own tokens. docs/ui.md says how to install it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../server
nameSuffix: -ui
labels:
  - pairs:
      app.kubernetes.io/component: ui
    includeSelectors: true
patches:
  - path: deployment.yaml
    target:
      kind: Deployment
  - path: service.yaml
    target:
      kind: Service
  - target:
      kind: NetworkPolicy
    patch: |
      - op: replace
        path: /spec/ingress/0/ports/0/port
        value: https
      - op: remove
        path: /spec/egress/2
  # One replica holds the watches that a person's pages share.
  - patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata:
        name: capstan
  - patch: |
      $patch: delete
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata:
        name: capstan
