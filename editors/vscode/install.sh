#!/bin/sh
# Builds baton.vsix and installs it. The arguments are the editor's command, such as `codium`; by default `code`.
set -eu
editors=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || set -- code

"$editors/../scripts/install-npm-packages.sh"
npm --prefix "$editors" run --silent package
if ! command -v "$1" >/dev/null; then
  echo "There is no \`$1\` on the PATH. In the editor, choose \"Install from VSIX\" and $editors/vscode/baton.vsix." >&2
  exit 2
fi
"$@" --install-extension "$editors/vscode/baton.vsix" --force
