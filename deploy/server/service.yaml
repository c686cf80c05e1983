# Headless, so that clients see every Pod and spread their calls. A cluster IP would pin each connection to one Pod.
apiVersion: v1
kind: Service
metadata:
  name: capstan
spec:
  clusterIP: None
  ports:
    - name: grpc
      port: 7443
      targetPort: grpc
    - name: metrics
      port: 9464
      targetPort: metrics
