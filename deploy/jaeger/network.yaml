# Jaeger has no authentication, so its pages are reached only by kubectl port-forward.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jaeger
  namespace: capstan
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: jaeger
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 4318
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: capstan
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: capstan-to-jaeger
  namespace: capstan
spec:
  # Only Pods that have a policy already: for any other, this would become the only way out.
  podSelector:
    matchLabels:
      app.kubernetes.io/name: capstan
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [all, apply, build, inspect, plan]
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 4318
      to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: jaeger
