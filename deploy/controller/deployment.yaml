apiVersion: apps/v1
kind: Deployment
metadata:
  name: capstan-controller
spec:
  # One leads, and the other stands by.
  replicas: 2
  template:
    spec:
      serviceAccountName: capstan-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: capstan
          image: capstan:0.1.0
          # Add --allow-host for sources by URL, --flux-host for Flux's, and --notify-host for notifications.
          args:
            - controller
            - --metrics-listen=0.0.0.0:9464
            - --receiver-listen=0.0.0.0:9292
            - --cache-dir=/tmp/cache
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9464
            - name: receiver
              containerPort: 9292
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 8Gi
