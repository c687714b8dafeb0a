apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wordspan
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: wordspan
