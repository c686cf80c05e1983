# yaml-language-server: $schema=../../docs/capstan.schema.json
version: 1
sets:
  web:
    set: shop/web
    source: {path: prod}
  cache:
    set: shop/cache
    source:
      path: chart
      chart: {values: {replicas: 2}}
    dependsOn: [{name: web}]
