#!/usr/bin/env bash
# install-dependencies.sh [--python] [PACKAGE...]
# Installs the Debian packages that are missing, of scripts/packages.txt and of those that are named. With --python,
# it also installs the tests' Python packages into .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

wants_python=false
[[ ${1:-} != --python ]] || { wants_python=true && shift; }

missing=()
for package in $(grep -v '^#' scripts/packages.txt) "$@"; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
# npm often comes from outside Debian, and Debian's would conflict with that.
command -v npm >/dev/null || missing+=(npm)

if ((${#missing[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian: install your system's equivalents of scripts/packages.txt, then use CMake directly." >&2
    exit 2
  fi
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  # Debian 12 has LLVM 22 only in its security archive, which a bootstrapped system does not list.
  if ! apt-cache show llvm-22-dev >/dev/null 2>&1; then
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
    list=/etc/apt/sources.list.d/bookworm-security.list
    echo "Adding Debian's security archive to $list"
    echo "deb ${mirror%/}-security bookworm-security main" | "${as_root[@]}" tee "$list" >/dev/null
    "${as_root[@]}" apt-get update -qq
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

if $wants_python && ! cmp -s requirements-dev.txt .venv/requirements-dev.txt; then
  python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
  cp requirements-dev.txt .venv/
fi
