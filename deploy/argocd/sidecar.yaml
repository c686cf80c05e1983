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
            # git asks for passwords by running `argocd`, which the repo server's init container puts here.
            - name: PATH
              value: /usr/local/bin:/usr/bin:/bin:/var/run/argocd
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
            - name: ssh-known-hosts
              mountPath: /app/config/ssh
            - name: tls-certs
              mountPath: /app/config/tls
            # Not the repo server's own /tmp, which holds every repository.
            - name: capstan-tmp
              mountPath: /tmp
      volumes:
        - name: capstan-plugin
          configMap:
            name: capstan-plugin
        - name: capstan-tmp
          emptyDir: {}
