apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
images:
  # Where you pushed the CPU image.
  - name: faithsteer
    newName: registry.example.org/faithsteer
