# Goes on top of compose.yaml: one server on GPU 0 and, with --profile two-gpus, another on GPU 1.
# Compose gives all replicas of a service the same GPU, so each further GPU needs a service like server-1.
services:
  server:
    image: faithsteer:cuda
    build:
      target: cuda
      args: { BASE_IMAGE: "${CUDA_IMAGE:-nvidia/cuda:12.8.1-runtime-ubuntu24.04}" }
    deploy:
      replicas: 1
      resources:
        reservations:
          devices: [{ driver: nvidia, capabilities: [gpu], device_ids: ["0"] }]

  server-1:
    extends: { file: compose.yaml, service: server }
    profiles: [two-gpus]
    # Built once, by the service above.
    image: faithsteer:cuda
    build: !reset null
    pull_policy: never
    networks:
      default:
        # The name that HAProxy looks up.
        aliases: [server]
    deploy:
      replicas: 1
      resources:
        reservations:
          devices: [{ driver: nvidia, capabilities: [gpu], device_ids: ["1"] }]
