apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: wordspan
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: wordspan}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # The depth counts running requests too, so a busy pod never looks idle.
    - type: Pods
      pods:
        metric: {name: wordspan_queue_depth}
        target: {type: AverageValue, averageValue: "4"}
