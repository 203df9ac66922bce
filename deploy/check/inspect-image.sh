#!/usr/bin/env bash
# Usage: inspect-image.sh IMAGE
set -euo pipefail
source "$(dirname "$0")/common.sh"

# As root, so that no folder is closed to the search.
python=$(in_image "$1" --user root -- sh -c '
  find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o ! -type d \
    \( -iname "python*" -o -iname "libpython*" -o -iname "pypy*" -o -name "*.pyc" \) -print
  dpkg-query --show | grep -i python || true')
[ -z "$python" ] || fail "$1 holds Python: $python"
pass "$1 holds no Python interpreter, library or package"

user=$(in_image "$1" -- sh -c 'test ! -w /app/dist && test -w /cache && id -u') || fail "Only /cache should be writable."
[ "$user" != 0 ] || fail "$1 runs as root."
pass "$1 runs as user $user, and is $(buildah images --format '{{.Size}}' "$1")"
