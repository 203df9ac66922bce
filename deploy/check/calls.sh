# shellcheck shell=bash disable=SC2154
# Single calls through the balancer of stack.sh. Pausing an engine holds a call in progress for as long as needed.

service=faithsteer.v1.SteeringService
request='{"prompts": [{"text": {"user": "Is ice cold? (A) Yes (B) No", "prefill": " (", "labels": ["A", "B"]}}],
  "conditions": [{}]}'
# With the .proto at hand grpcurl asks nothing of reflection, so that each use is one call.
no_reflection=(-import-path proto -proto faithsteer/v1/faithsteer.proto -proto grpc/health/v1/health.proto)
# Longer than the minute after which proxies commonly cut a silent stream.
silence=70

anonymous() { grpcurl -cacert "$secrets/ca.crt" "$@"; }
owner() { anonymous -H "authorization: Bearer $(<"$secrets/token")" "$@"; }
stranger() { anonymous -H "authorization: Bearer $(openssl rand -hex 24)" "$@"; }
score() { "$1" "${no_reflection[@]}" -d "$request" localhost:8443 $service/Score; }
engines() { kill "$1" "$(logged 1 enginePid)" "$(logged 2 enginePid)"; }
in_progress() { [ "$(metric 1 calls_in_progress) $(metric 2 calls_in_progress)" = "$1" ]; }
has_prompts() { (($(metric "$1" queued_prompts) > 0)); }

# prints TEXT COMMAND...
prints() {
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || fail "Expected \"$1\" from ${*:2}, got: $output"
}

check_grpcurl() {
  prints $service owner localhost:8443 list
  prints "rpc Score" owner localhost:8443 describe $service
  prints '"SERVING"' owner localhost:8443 grpc.health.v1.Health/Check
  prints "$MODEL" owner localhost:8443 $service/GetInfo
  prints logProbs owner -d "$request" localhost:8443 $service/Score
  for caller in anonymous stranger; do
    prints '"SERVING"' $caller "${no_reflection[@]}" localhost:8443 grpc.health.v1.Health/Check
    prints Unauthenticated $caller localhost:8443 list
    prints Unauthenticated $caller localhost:8443 describe $service
    prints Unauthenticated $caller "${no_reflection[@]}" localhost:8443 $service/GetInfo
    prints Unauthenticated score $caller
  done
  pass "grpcurl lists, describes, checks health, gets info and scores; with no token or a wrong one, only health answers"
}

# Holds one call at each server. `held` gets the callers' process ids.
hold_two_calls() {
  engines -STOP
  held=()
  for call in 1 2; do
    grpcurl -cacert "$secrets/ca.crt" -H "authorization: Bearer $(<"$secrets/token")" "${no_reflection[@]}" \
      -d "$request" localhost:8443 $service/Score >"$WORK/held-$call.log" 2>&1 &
    held+=($!)
  done
  eventually 60 in_progress "1 1"
}

check_cancelling() {
  hold_two_calls
  kill "${held[@]}"
  eventually 60 in_progress "0 0"
  engines -CONT
  pass "callers that go away free their places at the servers"
}

check_draining() {
  local downs
  downs=$(balancer_said DOWN)
  hold_two_calls
  kill -TERM "$(logged 2 pid)"
  eventually 60 balancer_said_more DOWN "$downs"
  sleep $silence
  engines -CONT
  for call in 1 2; do
    wait "${held[call - 1]}" || fail "A held call failed: $(<"$WORK/held-$call.log")"
    prints logProbs cat "$WORK/held-$call.log"
  done
  eventually 60 test ! -e "/proc/$(logged 2 pid)"
  rm "$WORK/server-2.pid" "$WORK/server-2.log"
  for call in 1 2 3 4; do prints logProbs score owner; done
  pass "calls that are silent for $silence s end well, one of them on a draining server; new calls go to the other"
}

check_killing() {
  start_server 2
  kill -STOP "$(logged 2 enginePid)"
  in_image "$IMAGE" "${mounts[@]}" -- faithsteer extract --limit=4 --methods=caa --layer=15 --server=localhost:8443 \
    --tls-ca=/run/secrets/ca.crt --token-file=/run/secrets/token --retry-seconds=30 >"$WORK/extract.log" 2>&1 &
  local client=$!
  # Tokenising needs no engine, so a queued prompt shows that a call is stuck there.
  eventually 180 has_prompts 2
  kill -KILL "$(logged 2 pid)" "$(logged 2 enginePid)"
  rm "$WORK/server-2.pid"
  wait $client || fail "The client did not outlive a server: $(tail "$WORK/extract.log")"
  prints caa.safetensors cat "$WORK/extract.log"
  pass "a client finishes its work after the server that held its call is killed"
}

check_freezing() {
  local downs
  downs=$(balancer_said DOWN)
  kill -KILL "$(logged 1 pid)" "$(logged 1 enginePid)"
  rm "$WORK/server-1.pid" "$WORK/server-1.log"
  eventually 60 balancer_said_more DOWN "$downs"
  start_server 1 5
  kill -STOP "$(logged 1 enginePid)"
  eventually 300 grep '"msg":"engine restarted"' "$WORK/server-1.log"
  eventually 60 score owner
  prints "was frozen" cat "$WORK/server-1.log"
  pass "a frozen engine is replaced, and its server scores again"
}
