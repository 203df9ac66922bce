# shellcheck shell=bash
# What compose.yaml starts, on one loopback: server N is at 127.0.0.N, and the balancer at localhost:8443.

# Each log has one stream: in a shared file, the lines of two would cut into each other.

secrets=$WORK/secrets
mounts=(--network host)

start_stack() {
  ip link set lo up
  deploy/make-secrets.sh "$secrets" >/dev/null
  for file in "$secrets"/*; do mounts+=(--volume "$file:/run/secrets/${file##*/}:ro"); done
  # Docker's own name server has this address, and gives every replica for a service's name.
  dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --listen-address=127.0.0.11 \
    --address=/server/127.0.0.1 --address=/server/127.0.0.2 --local=/server/ --pid-file="$WORK/dnsmasq.pid"
  echo "nameserver 127.0.0.11" >"$WORK/resolv.conf"
  install -m 666 /dev/null "$WORK/haproxy.pid"
  in_image "$HAPROXY_IMAGE" "${mounts[@]}" --volume "$WORK/resolv.conf:/etc/resolv.conf:ro" \
    --volume "$PWD/deploy/haproxy.cfg:/haproxy.cfg:ro" --volume "$WORK/haproxy.pid:/haproxy.pid" -- \
    sh -c 'echo $$ >/haproxy.pid && exec haproxy -db -f /haproxy.cfg' >"$WORK/haproxy.log" 2>"$WORK/haproxy.err" &
  eventually 60 curl --noproxy '*' http://127.0.0.1:8404/healthz
}

stop_stack() {
  # shellcheck disable=SC2046
  kill -KILL $(cat "$WORK"/*.pid) 2>/dev/null || true
  wait
}

# start_server N [STALL_SECONDS] returns once the balancer sends calls to it. As a rule its engine may be paused for long.
start_server() {
  local command ups
  mapfile -t command < <(from_compose '.services.server.command[]')
  ups=$(balancer_said UP)
  in_image "$IMAGE" "${mounts[@]}" --volume "$WORK/cache:/cache" --env HF_HUB_OFFLINE=1 -- \
    faithsteer "${command[@]/0.0.0.0/127.0.0.$1}" --stall-seconds="${2:-600}" >"$WORK/server-$1.log" 2>"$WORK/server-$1.err" &
  eventually 300 grep '"msg":"serving"' "$WORK/server-$1.log"
  { logged "$1" pid && logged "$1" enginePid; } >"$WORK/server-$1.pid"
  eventually 60 balancer_said_more UP "$ups"
}

from_compose() { compose -f deploy/compose.yaml config --format json | jq -r "$1"; }

# How often a health check has moved a server UP or DOWN.
balancer_said() { grep -c "^Server servers/.* is $1, reason: Layer" "$WORK/haproxy.log" || true; }
balancer_said_more() { (($(balancer_said "$1") > $2)); }

# logged N FIELD
logged() { grep '"msg":"serving"' "$WORK/server-$1.log" | jq -r ".$2"; }

# metric N NAME
metric() { curl -sf --noproxy '*' "http://127.0.0.$1:9090/metrics" | awk -v name="faithsteer_$2" '$1 == name { print $2 }'; }
