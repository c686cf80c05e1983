# For an Ingress or a Gateway to send pushes to. A standby passes them on to the leader.
apiVersion: v1
kind: Service
metadata:
  name: capstan-receiver
spec:
  ports:
    - name: http
      port: 80
      targetPort: receiver
