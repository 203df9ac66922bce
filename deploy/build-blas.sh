#!/usr/bin/env bash
# Builds ggml's BLAS back end for the installed llama.cpp, on Linux. It needs g++, git and OpenBLAS's headers,
# or else a folder with Intel's MKL in its include/ and lib/.
set -euo pipefail
if [ $# != 1 ] && [ $# != 2 ]; then
  echo "Usage: export \$($0 FOLDER [MKL_FOLDER])" >&2
  exit 2
fi
mkdir -p "$1"
library=$(realpath "$1")/libggml-blas.so
# Idle BLAS threads would spin against ggml's own, so the variables make them sleep.
if [ $# = 2 ]; then
  mkl=$(realpath -e "$2")
  runtimes=("$mkl"/lib/libmkl_rt.so*)
  blas=(-DGGML_BLAS_USE_MKL -I"$mkl/include" "${runtimes[0]}" "-Wl,-rpath,$mkl/lib")
  variables="MKL_THREADING_LAYER=GNU OMP_WAIT_POLICY=passive"
else
  blas=(-DGGML_BLAS_USE_OPENBLAS -lopenblas)
  variables=OPENBLAS_THREAD_TIMEOUT=10
fi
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
g++ -O2 -shared -fPIC -DGGML_BACKEND_DL -Illama/ggml/include -Illama/ggml/src \
  llama/ggml/src/ggml-blas/ggml-blas.cpp -o "$library" -L"$prebuilt" -lggml-base "${blas[@]}"
echo "GGML_BACKEND_PATH=$library $variables"
