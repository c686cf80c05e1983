apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: capstan
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: capstan
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 80
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: capstan
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {}
