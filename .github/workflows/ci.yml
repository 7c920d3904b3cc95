name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian 12, with micromamba for the tools that Debian lacks.
    container:
      image: mambaorg/micromamba:2-debian12-slim
      options: --user root
    timeout-minutes: 60
    steps:
      # Without git the checkout would be a plain archive, and the linters list their files with it.
      - run: apt-get update -qq && apt-get install -y -qq ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
