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
scripts/install-npm-packages.sh
npm --prefix editors run --silent check
editors/node_modules/.bin/eslint --config editors/eslint.config.mjs core/support/system/wasm

# These are built outside CMake, against the runtime's header or those of libraries that Baton compiles.
callers=(examples/c/*.c examples/cpp/main.cpp examples/extern/median.c tests/compiler/*_check.c tests/schedule/run_raw.c)
mkdir -p build/lint
build/baton compile examples/c/classifier.relay -o build/lint/classifier.a
for name in m net other open fixed; do
  echo 'def @main(%x: Tensor[(4), float32]) { exp(%x) }' | build/baton compile - -o "build/lint/$name.so"
done
build/baton compile examples/cpp/statistics.relay -o build/lint/statistics.so

plugin=build/lint/tidy_scope.so
plugin_flags=(-std=c++20 -isystem "$(llvm-config-22 --includedir)")
[[ $plugin -nt scripts/tidy_scope.cpp ]] || clang++-22 "${plugin_flags[@]}" -shared -fPIC scripts/tidy_scope.cpp -o $plugin
tidy=(clang-tidy-22 --quiet --load=$plugin)
"${tidy[@]}" "${callers[@]}" -- -Ibuild/lint -Icompiler/runtime
"${tidy[@]}" scripts/tidy_scope.cpp -- "${plugin_flags[@]}"
sources '*.c' '*.cpp' "${callers[@]/#/:!}" ':!scripts' |
  xargs -0 -n 8 -P "$(nproc)" "${tidy[@]}" -p build 2> >(grep -v Processing >&2)
echo "lint: no findings"
