replicas: 1
# Leave it empty to have one generated.
password: ""
