#!/usr/bin/env bash
# Stands in for an image registry. From Debian's packages and this machine's Node, it makes the three images that
# check.sh would otherwise pull, and prints the variables that name them.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# derive BASE NAME STEP makes an image by calling STEP on a container, unless it exists.
derive() {
  buildah inspect --type image "$2" &>/dev/null && return
  container=$(buildah from --pull-never "$1")
  "$3" "$container"
  buildah commit --quiet --rm --format docker "$container" "$2"
} >&2

add_debian() {
  mmdebstrap --quiet --variant=minbase --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*' trixie "$work/debian.tar"
  buildah add --quiet "$1" "$work/debian.tar" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$1"
}

add_node() {
  buildah copy --quiet "$1" "$(node -p process.execPath)" /usr/local/bin/node
  buildah copy --quiet "$1" "$(dirname "$(realpath "$(command -v npm)")")/.." /usr/local/lib/node_modules/npm
  buildah run "$1" ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
}

add_haproxy() {
  buildah run --network host "$1" sh -c 'apt-get -qq update && apt-get -qq install --no-install-recommends haproxy'
  buildah config --user haproxy "$1"
}

derive scratch localhost/local-debian add_debian
derive localhost/local-debian localhost/local-node add_node
derive localhost/local-debian localhost/local-haproxy add_haproxy
echo BASE_IMAGE=localhost/local-debian NODE_IMAGE=localhost/local-node HAPROXY_IMAGE=localhost/local-haproxy
