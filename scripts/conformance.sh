#!/usr/bin/env bash
# Runs the conformance cases and checks the real models in the folder given.
set -euo pipefail
cd "$(dirname "$0")/.."
cases=$1

build/baton check "$cases/models" "$cases/public"
# The bar allows one failure: operators/scatter_nd_13 gives `updates` a wrong rank, so Baton refuses it.
.venv/bin/python "$cases/conformance/run.py" build/baton --need 99.95
.venv/bin/python "$cases/conformance/run.py" build/baton --need 99.95 --text
