#!/usr/bin/env bash
# Runs every linter and type checker. Needs a finished build, for its compile commands and generated files.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { git ls-files -z -- "$@" ':!core/grammar/src/parser.c' ':!core/grammar/src/tree_sitter'; }

scripts/check_layers.py
sources '*.c' '*.cpp' '*.h' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
.venv/bin/ruff format --check --quiet
.venv/bin/ruff check --quiet
sources '*.py' '*.pyi' ':!tests' | xargs -0 .venv/bin/mypy
(cd editors && npm ci --ignore-scripts --silent && npm run --silent check)

# These are built outside CMake, against the runtime's header or those of libraries that Baton compiles.
callers=(examples/c/*.c examples/cpp/main.cpp examples/extern/median.c tests/compiler/*_check.c)
mkdir -p build/lint
build/baton compile examples/c/classifier.relay -o build/lint/classifier.a
for name in net other open fixed; do
  echo 'def @main(%x: Tensor[(4), float32]) { exp(%x) }' | build/baton compile - -o "build/lint/$name.so"
done
build/baton compile examples/cpp/statistics.relay -o build/lint/statistics.so
clang-tidy-22 --quiet "${callers[@]}" -- -Ibuild/lint -Icompiler/runtime
sources '*.c' '*.cpp' "${callers[@]/#/:!}" | xargs -0 -n 8 -P "$(nproc)" clang-tidy-22 -p build --quiet 2> >(grep -v Processing >&2)
echo "lint: no findings"
