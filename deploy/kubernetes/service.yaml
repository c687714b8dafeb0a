apiVersion: v1
kind: Service
metadata:
  name: wordspan
spec:
  selector:
    app.kubernetes.io/name: wordspan
  ports:
    - {name: http, port: 8000, targetPort: http}
