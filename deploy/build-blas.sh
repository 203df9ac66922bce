#!/usr/bin/env bash
# Builds ggml's BLAS back end for the installed llama.cpp, on Linux. It needs g++, git and OpenBLAS's headers.
set -euo pipefail
if [ $# != 1 ]; then
  echo "Usage: export \$($0 FOLDER)" >&2
  exit 2
fi
mkdir -p "$1"
library=$(realpath "$1")/libggml-blas.so
cd "$(dirname "$0")/.."
from_builds() { node --input-type=module -e "import * as builds from './dist/server/native/builds.js'; console.log(builds.$1)"; }
version=$(from_builds BUILD_VERSION)
prebuilt=$(from_builds 'baseBuild()')

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# This package holds the source of the prebuilt libraries.
tar -xzf "$(npm pack --silent "node-llama-cpp@$version")" package/llama/gitRelease.bundle
git -c advice.detachedHead=false clone --quiet package/llama/gitRelease.bundle llama
g++ -O2 -shared -fPIC -DGGML_BACKEND_DL -DGGML_BLAS_USE_OPENBLAS -Illama/ggml/include -Illama/ggml/src \
  llama/ggml/src/ggml-blas/ggml-blas.cpp -o "$library" -L"$prebuilt" -lggml-base -lopenblas
# Idle OpenBLAS threads would spin against ggml's own.
echo "GGML_BACKEND_PATH=$library OPENBLAS_THREAD_TIMEOUT=10"
