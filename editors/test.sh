#!/bin/sh
# Tests build/baton in real editors, and first installs those that are missing: Chromium, Emacs and tmux
# from Debian, and code-server, Neovim and Helix from conda-forge. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
tools=${BATON_EDITOR_TOOLS:-$PWD/build/editor-tools}

packages="chromium fonts-dejavu-core emacs-nox elpa-eglot tmux"
if ! dpkg -s $packages >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -q
  $sudo apt-get install -y -q --no-install-recommends $packages
fi
if [ ! -x "$tools/bin/code-server" ]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "editors/test.sh needs micromamba, mamba or conda" >&2
    exit 2
  }
  "$conda" create -y -q -p "$tools" --override-channels -c conda-forge code-server nvim helix
fi
# Debian's own Python takes no packages from pip.
python=$tools/python/bin/python
if ! "$python" -c 'import playwright' 2>/dev/null; then
  python3 -m venv "$tools/python"
  "$python" -m pip install -q --disable-pip-version-check numpy onnx playwright pytest
fi
(cd editors && npm ci --ignore-scripts --silent && npm run --silent package)

PATH=$tools/bin:$PATH exec "$python" -m pytest tests/editors "$@"
