apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - autoscaler.yaml
  - data.yaml
  - deployment.yaml
  - disruption-budget.yaml
  - models.yaml
  - service.yaml

images:
  - name: wordspan
    newName: registry.example.com/wordspan  # Where you pushed it.
    newTag: v1
