# CPU replicas behind HAProxy. See docs/deploy.md.
name: faithsteer

services:
  server:
    image: faithsteer:cpu
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command:
      - serve
      - --model=${MODEL:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
      # Keep replicas × threads within the physical cores: ggml's threads spin.
      - --threads=${THREADS:-2}
      - --host=0.0.0.0
      - --metrics-port=9090
      - --drain-seconds=100
      - --tokens=/run/secrets/tokens
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
    # This must be longer than --drain-seconds.
    stop_grace_period: 120s
    environment: [HF_TOKEN, HF_ENDPOINT, HF_HUB_OFFLINE]
    secrets: [tokens, tls.crt, tls.key]
    volumes: [cache:/cache]
    deploy:
      replicas: ${REPLICAS:-2}
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

  balancer:
    image: haproxy:3.0
    ports: ["${LISTEN:-50051}:8443"]
    secrets: [ca.crt, tls.crt, tls.key]
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]
    healthcheck:
      # The balancer is healthy while any server is. Its image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8404 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
      interval: 10s
      start_period: 1h
    # HAProxy stops gracefully, so calls that are being drained still pass through it.
    stop_grace_period: 120s
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  cache:

secrets:
  tokens: { file: secrets/tokens }
  ca.crt: { file: secrets/ca.crt }
  tls.crt: { file: secrets/tls.crt }
  tls.key: { file: secrets/tls.key }
