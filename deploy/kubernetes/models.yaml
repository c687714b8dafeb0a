# The first replica downloads and builds under a file lock; the others wait, then share the result.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wordspan-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
