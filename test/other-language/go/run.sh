#!/usr/bin/env bash
# Generates Go code from proto/, and runs main.go with the given flags. It needs Go, and `npm run setup` for buf.
set -euo pipefail
cd "$(dirname "$0")"
npx buf generate ../../../proto --path ../../../proto/faithsteer
go run . "$@"
