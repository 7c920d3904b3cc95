#!/usr/bin/env bash
# Runs the conformance cases and the cases of known faults, and checks the real models, in the folder given.
set -euo pipefail
cd "$(dirname "$0")/.."
cases=$1

build/baton check "$cases/models" "$cases/public"
.venv/bin/python "$cases/conformance/run.py" build/baton
.venv/bin/python "$cases/conformance/run.py" build/baton --text
if [ -d "$cases/faults" ]; then
  .venv/bin/python "$cases/faults/run.py" build/baton answers/ contrib/ files/ extents/ refused/
fi
