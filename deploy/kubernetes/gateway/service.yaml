apiVersion: v1
kind: Service
metadata:
  name: faithsteer-gateway
spec:
  selector: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: gateway }
  ports:
    - { name: https, port: 8000, targetPort: https }
