#!/bin/sh
# Tests build/baton and build/wasm/baton.js in real editors, and first installs those that are missing: Chromium,
# Emacs and tmux from Debian, and code-server, Neovim and Helix from conda-forge. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."

scripts/install-dependencies.sh --python chromium fonts-dejavu-core emacs-nox elpa-eglot tmux
tools=$(scripts/install-tool.sh editors)
scripts/install-npm-packages.sh
npm --prefix editors run --silent package

PATH=$tools:$PATH exec .venv/bin/python -m pytest tests/editors "$@"
