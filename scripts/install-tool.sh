#!/usr/bin/env bash
# Installs a set of tools that Debian 12 lacks from conda-forge, unless it is there, and prints the folder of its
# programs. The tools go to build/tools, or to the folder that BATON_TOOLS names.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  editors) packages=(code-server=4.114.0 helix=25.07.1 nvim=0.12.2) ;;
  emscripten) packages=(emscripten=4.0.9) ;;
  python) packages=(python=3.12 pip) ;;
  tree-sitter) packages=(tree-sitter-cli=0.26.7) ;;
  *) echo "usage: $0 editors|emscripten|python|tree-sitter" >&2 && exit 2 ;;
esac

folder=${BATON_TOOLS:-$PWD/build/tools}/$1
if [[ $(cat "$folder/installed" 2>/dev/null) != "${packages[*]}" ]]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Installing ${packages[*]} needs micromamba, mamba or conda on the PATH." >&2
    exit 2
  }
  "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}" >&2
  echo "${packages[*]}" >"$folder/installed"
fi
echo "$folder/bin"
