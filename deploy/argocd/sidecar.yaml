apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: capstan
          image: capstan:0.1.0
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - name: CAPSTAN_CACHE_DIR
              value: /tmp/capstan-cache
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: var-files
              mountPath: /var/run/argocd
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: capstan-plugin
              mountPath: /home/argocd/cmp-server/config/plugin.yaml
              subPath: plugin.yaml
            # Not the repo server's own /tmp, which holds every repository.
            - name: capstan-tmp
              mountPath: /tmp
      volumes:
        - name: capstan-plugin
          configMap:
            name: capstan-plugin
        - name: capstan-tmp
          emptyDir: {}
