#!/usr/bin/env bash
# Generates core/grammar/src from grammar.js with the pinned generator. With --check, only compares the two.
set -euo pipefail
cd "$(dirname "$0")/.."
generator=$(scripts/install-tool.sh tree-sitter)/tree-sitter

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r core/grammar/. "$copy"
# Version 14 of the parser's interface is the newest that all the supported editors load.
(cd "$copy" && "$generator" generate --abi 14)

if [[ ${1:-} != --check ]]; then
  cp -r "$copy/src" core/grammar
elif ! diff --recursive --brief core/grammar/src "$copy/src"; then
  echo "core/grammar/src does not match grammar.js: run scripts/grammar.sh and commit the result." >&2
  exit 1
fi
