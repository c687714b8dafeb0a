# The queue is in Postgres. A StatefulSet's pods keep their names, and so their executor ids.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../kubernetes

patches:
  - target: {kind: Deployment, name: wordspan}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: StatefulSet}
      - {op: remove, path: /spec/strategy}
      - {op: add, path: /spec/serviceName, value: wordspan}
      - {op: add, path: /spec/podManagementPolicy, value: Parallel}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: WORDSPAN_EXECUTOR_ID
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: WORDSPAN_JOBS_DATABASE
          valueFrom: {secretKeyRef: {name: wordspan, key: jobs-database}}
  - target: {kind: HorizontalPodAutoscaler, name: wordspan}
    patch: |
      - {op: replace, path: /spec/scaleTargetRef/kind, value: StatefulSet}
