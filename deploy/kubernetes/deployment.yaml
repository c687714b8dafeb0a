apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordspan
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  selector:
    matchLabels:
      app.kubernetes.io/name: wordspan
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wordspan
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
        prometheus.io/path: /metrics
    spec:
      # The Service's links would set WORDSPAN_PORT to a URL, which the server refuses.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40  # Longer than preStop and the drain together.
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: wordspan
      containers:
        - name: wordspan
          image: wordspan
          env:
            - name: WORDSPAN_API_KEY
              valueFrom:
                secretKeyRef: {name: wordspan, key: api-key}
          ports:
            - {name: http, containerPort: 8000}
          # Workers and threads follow the CPU limit: here, four workers that share four threads.
          resources:
            requests: {cpu: 4, memory: 3Gi}
            limits: {cpu: 4, memory: 3Gi}
          # Only readiness waits for the model. A restart would not hurry a download.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop:  # Keeps serving until every node has stopped routing here.
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: data, mountPath: /data}
            - {name: uploads, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: wordspan-models}
        - name: data
          persistentVolumeClaim: {claimName: wordspan-data}
        - name: uploads
          emptyDir: {}
