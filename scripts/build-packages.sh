#!/usr/bin/env bash
# Puts the wheels, the .deb and the .vsix in dist/, and tries each. `make packages` first makes the builds that it needs.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/packaging
rm -rf dist "$work/wheels"

python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements-packaging.txt

PATH=$(scripts/install-tool.sh python):$PATH
# Debian's Python 3.11 gets a wheel of its own. The one for 3.12 uses the stable ABI, so it serves later versions too.
for python in python3.11 python3.12; do
  CC=clang-22 CXX=clang++-22 LDFLAGS=-fuse-ld=lld PIP_BUILD_CONSTRAINT=$PWD/scripts/requirements-packaging.txt \
    "$work/venv/bin/pip" --python "$(command -v "$python")" wheel --quiet --no-deps --wheel-dir "$work/wheels" \
    --config-settings cmake.define.BATON_PREBUILT="$PWD/build" .
done
PATH=$work/venv/bin:$PATH auditwheel repair --wheel-dir dist "$work"/wheels/*.whl

cpack --config build/CPackConfig.cmake -B "$work/deb"
cp "$work"/deb/*.deb dist

scripts/install-npm-packages.sh
npm --prefix editors run --silent package
cp editors/vscode/baton.vsix dist

BATON_PACKAGES=$PWD/dist .venv/bin/python -m pytest tests/install/test_packages.py
ls -sh dist
