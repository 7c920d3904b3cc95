#!/usr/bin/env bash
# Builds build/wasm/baton.js with the pinned Emscripten.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$(scripts/install-tool.sh emscripten)
emcmake cmake --preset wasm --log-level=WARNING >/dev/null
cmake --build --preset wasm --parallel "$(nproc)"
