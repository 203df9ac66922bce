apiVersion: apps/v1
kind: Deployment
metadata:
  name: faithsteer-gateway
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: gateway }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      # This must be longer than --drain-seconds.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        # The gateway exits if no server answers at its start, and Kubernetes then starts it again.
        - name: gateway
          image: faithsteer:cpu
          args:
            - gateway
            - --server=faithsteer:50051
            - --tls-ca=/secrets/ca.crt
            - --token-file=/secrets/token
            - --host=0.0.0.0
            - --metrics-port=9090
            - --drain-seconds=100
            - --tokens=/secrets/tokens
            - --tls-cert=/secrets/tls.crt
            - --tls-key=/secrets/tls.key
            # One line for each vector.
            - --vector=/vectors/caa.safetensors
          ports:
            - { name: https, containerPort: 8000 }
            - { name: status, containerPort: 9090 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          readinessProbe:
            httpGet: { path: /healthz, port: status }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /metrics, port: status }
            initialDelaySeconds: 40
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: vectors, mountPath: /vectors, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: faithsteer, defaultMode: 0440 }
        - name: vectors
          configMap: { name: faithsteer-vectors }
