- op: replace
  path: /spec/template/spec/containers/0/args
  value:
    - ui
    - --sign-in=token
    - --listen=0.0.0.0:7480
    - --host=capstan-ui.$(NAMESPACE).svc
    - --metrics-listen=0.0.0.0:9464
    - --tls-cert=/etc/capstan/tls/tls.crt
    - --tls-key=/etc/capstan/tls/tls.key
- op: replace
  path: /spec/template/spec/containers/0/ports/0
  value:
    name: https
    containerPort: 7480
- op: replace
  path: /spec/template/spec/volumes/0/secret/secretName
  value: capstan-ui-tls
- op: replace
  path: /spec/template/spec/terminationGracePeriodSeconds
  value: 60
