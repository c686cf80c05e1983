namespace: shop
resources:
  - namespace.yaml
  - ../base
images:
  - {name: nginx, newTag: "1.29"}
replicas:
  - {name: web, count: 3}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - LOG_LEVEL=warn
secretGenerator:
  - name: database
    literals:
      - PASSWORD=only-an-example
