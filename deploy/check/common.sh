# shellcheck shell=bash

pass() { echo "ok: $*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

needs() {
  for program in "$@"; do command -v "$program" >/dev/null || fail "This needs $program on the PATH."; done
}

compose() {
  if command -v docker-compose >/dev/null; then docker-compose "$@"; else docker compose "$@"; fi
}

# eventually SECONDS COMMAND...
eventually() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || fail "This did not come true in time: $*"
    sleep 0.3
  done
}

# build_image NAME [FLAG...] builds from the current folder, with any bases and authority that the environment names.
build_image() {
  local flags=(--tag "$@") name
  for name in BASE_IMAGE NODE_IMAGE; do
    [ -z "${!name:-}" ] || flags+=(--build-arg "$name=${!name}")
  done
  [ -z "${NODE_EXTRA_CA_CERTS:-}" ] || flags+=(--secret "id=ca,src=$NODE_EXTRA_CA_CERTS")
  [ ! -f ~/.npmrc ] || flags+=(--secret "id=npmrc,src=$HOME/.npmrc")
  # The OCI format has no HEALTHCHECK.
  buildah build --format docker --file deploy/Dockerfile "${flags[@]}" .
}

# in_image IMAGE [FLAG...] -- COMMAND... runs a command in a new container, as the image's user.
in_image() {
  local container flags=() status=0
  container=$(buildah from --pull-never --name "faithsteer-check-$BASHPID-$RANDOM" "$1") || return
  # buildah picks at random between the image's own volume and one that is mounted there.
  buildah config --volume /cache- "$container"
  shift
  while [ "$1" != -- ]; do flags+=("$1") && shift; done
  buildah run "${flags[@]}" "$container" "${@:2}" || status=$?
  buildah rm "$container" >/dev/null
  return $status
}

# An exit trap that keeps the folder after a failure, for its logs.
finish() {
  local status=$?
  if ((status == 0)); then rm -rf "$1"; else echo "See $1" >&2; fi
}
