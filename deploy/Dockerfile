# From the repository's root:
#   docker build -f deploy/Dockerfile -t faithsteer:cpu .
#   docker build -f deploy/Dockerfile -t faithsteer:cuda --target cuda \
#     --build-arg BASE_IMAGE=nvidia/cuda:12.8.1-runtime-ubuntu24.04 .

# The base image needs glibc 2.34 and GCC 12's libstdc++, or later.
ARG BASE_IMAGE=debian:trixie-slim
# Only its node binary reaches the result.
ARG NODE_IMAGE=node:20-trixie-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY .npmrc package.json package-lock.json ./
# Both secrets are optional: an npmrc that names a mirror, and the authority of a proxy.
RUN --mount=type=secret,id=npmrc,target=/root/.npmrc --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca; fi \
    && npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# npm installs the arm64 build on x64 too.
RUN node_modules/.bin/tsc --declaration false \
    && npm prune --omit=dev --offline --ignore-scripts --no-audit --no-fund \
    && if [ "$(node -p process.arch)" = x64 ]; then rm -rf node_modules/@node-llama-cpp/linux-arm64; fi \
    && mkdir /app \
    && cp -a --parents LICENSE package.json node_modules dist cli/bin.js client/starter proto/faithsteer \
        proto/generated/descriptors.binpb server/native/kernels deploy/healthcheck.js /app \
    && cp "$(command -v node)" /node

FROM ${NODE_IMAGE} AS cuda-packages
WORKDIR /cuda
COPY package.json /src/
# The engine needs one library from each package. It takes the one that the card, the driver and BASE_IMAGE can run.
# hadolint ignore=DL3016,DL4006
RUN --mount=type=secret,id=npmrc,target=/root/.npmrc --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca; fi \
    && version="$(node -p 'require("/src/package.json").peerDependencies["@node-llama-cpp/linux-x64-cuda"]')" \
    && npm install --prefix . --no-save --ignore-scripts --no-audit --no-fund \
        "@node-llama-cpp/linux-x64-cuda@$version" "@node-llama-cpp/linux-x64-cuda-ext@$version" \
    && find node_modules/@node-llama-cpp/*/bins -type f ! -name libggml-cuda.so -delete \
    && test "$(find node_modules -name libggml-cuda.so | wc -l)" = 2

FROM ${BASE_IMAGE} AS runtime
COPY --from=build /node /usr/local/bin/node
COPY --from=build /app /app
RUN ln -s /app/cli/bin.js /usr/local/bin/faithsteer \
    && useradd --uid 10001 --user-group --no-log-init --no-create-home --home-dir /work faithsteer \
    && install -d -o faithsteer -g faithsteer /cache /work
ENV NODE_ENV=production HF_HOME=/cache/huggingface FAITHSTEER_CACHE=/cache/faithsteer
# The user is a number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /work
VOLUME /cache
EXPOSE 50051 8000 9090
# The first start downloads and converts the model.
HEALTHCHECK --interval=15s --timeout=10s --start-period=1h CMD ["node", "/app/deploy/healthcheck.js"]
ENTRYPOINT ["faithsteer"]
CMD ["serve", "--host=0.0.0.0", "--metrics-port=9090", "--tokens=/run/secrets/tokens"]

FROM runtime AS cuda
# Refuses a base image without CUDA's libraries, on which the server would run on the CPU.
# hadolint ignore=DL4006
RUN for cuda in 12 13; do \
        if ldconfig -p | grep -q "libcudart.so.$cuda" && ldconfig -p | grep -q "libcublas.so.$cuda"; then exit 0; fi; \
    done; \
    echo "BASE_IMAGE must have libcudart and libcublas of CUDA 12 or 13." >&2; exit 1
COPY --from=cuda-packages /cuda/node_modules/@node-llama-cpp /app/node_modules/@node-llama-cpp

FROM runtime AS cpu
