apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-capstan
spec:
  podSelector:
    matchLabels:
      app: source-controller
  policyTypes: [Ingress]
  ingress:
    # The controller alone: whoever can connect can fetch every tenant's artifacts.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: capstan
          podSelector:
            matchLabels:
              app.kubernetes.io/name: capstan
              app.kubernetes.io/component: controller
      ports:
        - port: 9090
