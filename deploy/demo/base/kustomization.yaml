resources:
  - web.yaml
configMapGenerator:
  - name: settings
    literals:
      - CURRENCY=EUR
      - LOG_LEVEL=debug
