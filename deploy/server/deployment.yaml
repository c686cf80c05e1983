apiVersion: apps/v1
kind: Deployment
metadata:
  name: capstan
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      serviceAccountName: capstan
      enableServiceLinks: false
      # Longer than the drain, which lets an apply use all of its default five minutes.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {}
      containers:
        - name: capstan
          image: capstan:0.1.0
          args:
            - serve
            - all
            - --listen=0.0.0.0:7443
            - --metrics-listen=0.0.0.0:9464
            - --tls-cert=/etc/capstan/tls/tls.crt
            - --tls-key=/etc/capstan/tls/tls.key
            - --ca-file=/etc/capstan/tls/ca.crt
            - --cache-dir=/tmp/cache
            - --drain-delay=10s
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: grpc
              containerPort: 7443
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            # So little that two Pods of each service, and the controller's, fit beside a control plane on two cores.
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              cpu: "2"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tls
              mountPath: /etc/capstan/tls
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tls
          secret:
            secretName: capstan-tls
            defaultMode: 288 # r--r-----
        - name: tmp
          emptyDir:
            sizeLimit: 8Gi
