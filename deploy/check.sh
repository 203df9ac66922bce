#!/usr/bin/env bash
# Builds the CPU image from the last commit, and tries two servers from it behind HAProxy. See docs/deploy.md.
set -euo pipefail
deploy=$(dirname "$(realpath "$0")")
source "$deploy/check/common.sh"
needs buildah dnsmasq curl git grpcurl ip jq openssl unshare
[ "$(id -u)" = 0 ] || fail "Run this as root: it makes a network namespace."

export MODEL=HuggingFaceTB/SmolLM2-135M-Instruct THREADS=1 IMAGE=localhost/faithsteer:cpu
WORK=$(mktemp -d)
export WORK
trap 'finish "$WORK"' EXIT
git clone --quiet "$deploy/.." "$WORK/clone"
cd "$WORK/clone"
echo "Checking commit $(git rev-parse --short HEAD). Logs are in $WORK until it passes."

build_image "$IMAGE" >"$WORK/build.log" 2>&1 || fail "The build failed: $(tail -n 20 "$WORK/build.log")"
deploy/check/inspect-image.sh "$IMAGE"

# The only step after the build that needs the network.
install -d -o 10001 -g 10001 "$WORK/cache"
download=(--network host --volume "$WORK/cache:/cache")
for name in HF_ENDPOINT HF_HUB_DOWNLOAD_TIMEOUT HTTPS_PROXY NO_PROXY; do
  [ -z "${!name:-}" ] || download+=(--env "$name=${!name}")
done
if [ -n "${NODE_EXTRA_CA_CERTS:-}" ]; then
  download+=(--volume "$NODE_EXTRA_CA_CERTS:/run/ca:ro" --env NODE_EXTRA_CA_CERTS=/run/ca)
fi
in_image "$IMAGE" "${download[@]}" -- faithsteer run --model="$MODEL" --threads=1 --limit=4 --dry-run \
  >"$WORK/download.log" 2>&1 || fail "The model did not load: $(tail "$WORK/download.log")"
pass "the image downloads and converts the model into its volume"

# With a loopback of its own, the shipped ports and names need no change.
export HAPROXY_IMAGE=${HAPROXY_IMAGE:-$(compose -f deploy/compose.yaml config --format json | jq -r .services.balancer.image)}
buildah inspect --type image "$HAPROXY_IMAGE" &>/dev/null || buildah pull --quiet "$HAPROXY_IMAGE"
unshare --net deploy/check/behind-balancer.sh
echo "All passed, in $SECONDS s."
