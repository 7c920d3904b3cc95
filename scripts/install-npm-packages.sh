#!/bin/sh
# Installs the npm packages that the extension and the linters need, unless the lock file is as it was last time.
set -eu
cd "$(dirname "$0")/../editors"
if ! cmp -s package-lock.json node_modules/installed-lock.json; then
  # package.json holds vsce's cheerio at a release that runs on Debian 12's Node 18.
  npm ci --ignore-scripts --loglevel=error --no-audit --no-fund
  cp package-lock.json node_modules/installed-lock.json
fi
