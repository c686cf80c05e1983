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
          type: AverageValue
          averageValue: 500m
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
