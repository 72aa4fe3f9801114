name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The tests of an upgrade build earlier releases from their commits.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      # It fetches docker-compose and actionlint.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  docker:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        files: [compose.yaml, 'compose.yaml:compose.queue.yaml']
    defaults:
      run:
        working-directory: examples/docker
    env:
      COMPOSE_FILE: ${{ matrix.files }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Make up the secrets
        run: printf 'N8N_ENCRYPTION_KEY=%s\nPOSTGRES_PASSWORD=%s\n' "$(openssl rand -hex 24)" "$(openssl rand -hex 24)" > .env
      - name: Start on new volumes, and again on the used ones
        run: |
          docker compose up -d
          node ../../test/e2e/nodesRun.js http://127.0.0.1:5678
          docker compose up -d --force-recreate
          node ../../test/e2e/nodesRun.js http://127.0.0.1:5678
      - if: failure()
        run: docker compose logs
