apiVersion: batch/v1
kind: Job
metadata:
  name: faithsteer-benchmark
spec:
  # Each new pod goes on from the scores in --out, which only one may write at a time.
  backoffLimit: 4
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: "True" }] }
  template:
    metadata:
      labels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: benchmark }
    spec:
      restartPolicy: Never
      # Scores are stored as they arrive, so there is nothing to wait for.
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # A run that finds no server at its start fails at once.
        - name: wait-for-a-server
          image: faithsteer:cpu
          command: [timeout, 1h, sh, -c, "until node /app/deploy/healthcheck.js faithsteer:9090; do sleep 10; done"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: run
          image: faithsteer:cpu
          args:
            - run
            - --suite=paper
            - --out=/work/runs/paper
            - --server=faithsteer:50051
            - --tls-ca=/secrets/ca.crt
            - --token-file=/secrets/token
            # 4 for each replica. The default counts only those that are ready at the start.
            - --parallel=8
            - --retry-seconds=3600
          env:
            # The suite's data is fetched once.
            - { name: FAITHSTEER_CACHE, value: /work/cache }
          resources:
            requests: { cpu: "1", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: runs, mountPath: /work }
      volumes:
        - name: secrets
          secret:
            secretName: faithsteer
            defaultMode: 0440
            items:
              - { key: ca.crt, path: ca.crt }
              - { key: token, path: token }
        - name: runs
          persistentVolumeClaim: { claimName: faithsteer-runs }
