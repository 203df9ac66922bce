#!/usr/bin/env bash
# check.sh runs this from its clone, in a new network namespace.
set -euo pipefail
source deploy/check/common.sh
source deploy/check/stack.sh
source deploy/check/calls.sh
trap stop_stack EXIT

start_stack
mapfile -t server_check < <(buildah inspect --type image "$IMAGE" | jq -r '.Docker.config.Healthcheck.Test[1:][]')
mapfile -t balancer_check < <(from_compose '.services.balancer.healthcheck.test[1:][]')
server_is_healthy() { in_image "$IMAGE" --network host -- "${server_check[@]}" &>/dev/null; }
balancer_is_healthy() { in_image "$HAPROXY_IMAGE" --network host -- "${balancer_check[@]}" &>/dev/null; }
eventually 60 balancer_said_more DOWN 1
if server_is_healthy || balancer_is_healthy; then fail "A health check passes with no server."; fi
start_server 1
start_server 2
server_is_healthy || fail "The image's health check fails."
balancer_is_healthy || fail "The balancer's health check fails."
pass "both health checks fail with no server, and pass with one"

install -d -o 10001 -g 10001 "$WORK/runs"
before=("$(metric 1 decoded_tokens_total)" "$(metric 2 decoded_tokens_total)")
began=$SECONDS
in_image "$IMAGE" "${mounts[@]}" --volume "$WORK/runs:/work/runs" -- faithsteer run --limit=8 --out=runs/shared \
  --server=localhost:8443 --tls-ca=/run/secrets/ca.crt --token-file=/run/secrets/token --parallel=8 --retry-seconds=10 \
  >"$WORK/run.log" 2>&1 || fail "The run failed: $(tail "$WORK/run.log")"
jq -e '.results | length == 4 and all(.[].gates[]; . == "pass" or . == "fail")' "$WORK/runs/shared/results.json" >/dev/null ||
  fail "The run left a method or a gate without a verdict."
one=$(($(metric 1 decoded_tokens_total) - before[0]))
two=$(($(metric 2 decoded_tokens_total) - before[1]))
((4 * one > one + two && 4 * two > one + two)) || fail "Each server should do over a quarter, got $one and $two tokens."
pass "one run judged 4 methods at 3 gates in $((SECONDS - began)) s: the servers decoded $one and $two tokens"

check_grpcurl
check_cancelling
check_draining
check_killing
check_freezing
