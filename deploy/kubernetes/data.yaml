# The jobs. Every replica must see them all, and the others' file locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wordspan-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 25Gi  # More than --max-data-gb.
