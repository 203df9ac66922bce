apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: faithsteer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: server }
