apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: faithsteer-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 20Gi }
