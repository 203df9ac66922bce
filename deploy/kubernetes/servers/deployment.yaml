apiVersion: apps/v1
kind: Deployment
metadata:
  name: faithsteer
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: server }
  strategy:
    # A surge pod would wait for ever where no GPU is spare.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  # Longer than the startup probe allows.
  progressDeadlineSeconds: 4200
  template:
    metadata:
      labels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: server }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      # This must be longer than --drain-seconds.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: server
          image: faithsteer:cuda
          args:
            - serve
            - --model=HuggingFaceTB/SmolLM2-1.7B-Instruct
            - --device=cuda
            - --threads=2
            - --host=0.0.0.0
            - --metrics-port=9090
            - --drain-seconds=100
            - --tokens=/secrets/tokens
            - --tls-cert=/secrets/tls.crt
            - --tls-key=/secrets/tls.key
          env:
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: huggingface, key: token, optional: true }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: status, containerPort: 9090 }
          resources:
            requests: { cpu: "4", memory: 8Gi, ephemeral-storage: 40Gi }
            limits: { nvidia.com/gpu: 1 }
          # Kubernetes's gRPC probe has no TLS, so these use HTTP. The port opens once the model is loaded: allow an hour.
          startupProbe:
            httpGet: { path: /healthz, port: status }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: { path: /healthz, port: status }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # This does not use /healthz, which also fails while the server restarts its engine.
          livenessProbe:
            httpGet: { path: /metrics, port: status }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: cache, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret:
            secretName: faithsteer
            defaultMode: 0440
            items:
              - { key: tokens, path: tokens }
              - { key: tls.crt, path: tls.crt }
              - { key: tls.key, path: tls.key }
        # Each new pod downloads the model, and on most cards compiles CUDA's kernels. A ReadWriteMany claim here keeps both.
        - { name: cache, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
