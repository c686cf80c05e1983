apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: capstan
spec:
  podSelector:
    matchLabels: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: grpc
      from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              capstan.dev/client: "true"
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchLabels:
              capstan.dev/metrics: "true"
  egress:
    - ports:
        - port: 53
          protocol: UDP
        - port: 53
    # API servers, whose addresses a policy cannot name in a portable way; and sources over HTTPS.
    - ports:
        - port: 443
        - port: 6443
    - ports:
        - port: 7443
      to:
        - podSelector: {}
