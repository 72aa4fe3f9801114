name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ready:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: node .ci/check-release.js

  checks:
    needs: ready
    uses: ./.github/workflows/ci.yml

  publish:
    needs: checks
    runs-on: ubuntu-latest
    permissions:
      contents: write
      # npm trusts this workflow's own identity, so there is no token.
      id-token: write
    steps:
      - uses: actions/checkout@v4
      # Trusted publishing needs npm 11.5.1, which comes with this Node.
      - uses: actions/setup-node@v4
        with:
          node-version: '>=24.5 <25'
      - run: npm ci && npm run build && npm pack
      - run: npm publish ./n8n-nodes-semantik-*.tgz --provenance --access public
      - run: gh release create "$GITHUB_REF_NAME" ./n8n-nodes-semantik-*.tgz --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
