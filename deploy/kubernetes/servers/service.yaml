apiVersion: v1
kind: Service
metadata:
  name: faithsteer
spec:
  # A cluster IP would tie each client to one pod. Given every ready pod's address, the client spreads its calls.
  clusterIP: None
  selector: { app.kubernetes.io/name: faithsteer, app.kubernetes.io/component: server }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: status, port: 9090, targetPort: status }
