# Goes on top of compose.yaml: an OpenAI-compatible endpoint for one vector of a run. See docs/deploy.md.
services:
  gateway:
    image: faithsteer:cpu
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command:
      - gateway
      - --server=faithsteer:8443
      - --tls-ca=/run/secrets/ca.crt
      - --token-file=/run/secrets/token
      - --host=0.0.0.0
      - --metrics-port=9090
      - --drain-seconds=100
      - --tokens=/run/secrets/tokens
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      # One line for each vector.
      - --vector=/work/vectors/${VECTOR:?give TASK/METHOD.safetensors}
    ports: ["${HTTP_LISTEN:-8000}:8000"]
    depends_on:
      balancer: { condition: service_healthy }
    # This must be longer than --drain-seconds.
    stop_grace_period: 120s
    secrets: [ca.crt, token, tokens, tls.crt, tls.key]
    volumes: ["${RUN:?give the absolute path of a run's folder}:/work:ro"]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

  balancer:
    networks:
      default:
        # A name that the certificate lists.
        aliases: [faithsteer]

secrets:
  token: { file: secrets/token }
