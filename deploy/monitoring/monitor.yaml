apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: capstan-controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: capstan
      app.kubernetes.io/component: controller
  podMetricsEndpoints:
    - port: metrics
