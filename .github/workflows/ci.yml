# Checks every change. A tag from `npm run release` is also published.
name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: node:20-bookworm
      # Codex's sandbox needs namespaces, and the process tests need orphans to be reaped.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global safe.directory '*' && npm install --global npm@11
      - run: .ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # --use-napi-cross links against glibc 2.17, and --cross-compile uses zig.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, flags: --use-napi-cross }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04, flags: --use-napi-cross }
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04, flags: --cross-compile }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04, flags: --cross-compile }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    name: build ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      MACOSX_DEPLOYMENT_TARGET: '11.0'
      # ring's assembly needs this with the old gcc of --use-napi-cross.
      CFLAGS_aarch64_unknown_linux_gnu: -D__ARM_ARCH=8
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          targets: ${{ matrix.target }}
      - if: matrix.flags == '--cross-compile'
        uses: mlugg/setup-zig@v2
        with:
          version: 0.14.1
      - run: npm ci --ignore-scripts
      - run: >-
          npx napi build --package codex-host-binding --release --platform --binary-only --output-dir addons
          --target ${{ matrix.target }} ${{ matrix.flags }} -- --locked
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.target }}
          path: addons/*.node
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          path: addons
          merge-multiple: true
      - run: npm ci --ignore-scripts && npx rolldown --config
      - run: for host in hosts/*; do (cd "$host" && npm ci --ignore-scripts && npm run build); done
      - run: npm run release:pack -- addons tarballs hosts/*
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: tarballs
          if-no-files-found: error

  try:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
        node: [20, 24]
    name: try on ${{ matrix.runner }}, Node ${{ matrix.node }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      TARBALLS: tarballs
      TRY: npm ci --ignore-scripts && npm run test:release
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v5
        with:
          name: tarballs
          path: tarballs
      - name: Let Codex's sandbox make its namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash -c "$TRY"
      - name: Try the musl addon
        if: runner.os == 'Linux'
        run: >-
          docker run --rm --init --privileged -e TARBALLS -v "$PWD:/repo" -w /repo
          node:${{ matrix.node }}-alpine sh -c "$TRY"

  publish:
    if: github.ref_type == 'tag'
    needs: [check, try]
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: tarballs
      - name: Publish each package after those that it depends on
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          version=${GITHUB_REF_NAME#v}
          case $version in *-*) channel=next ;; *) channel=latest ;; esac
          for tarball in codex-host-{darwin,linux,win32}-*-"$version".tgz codex-host{,-gsd,-paperclip}-"$version".tgz; do
            # A run that failed halfway can be repeated.
            [ -z "$(npm view "${tarball%-"$version".tgz}@$version" version 2>/dev/null)" ] || continue
            npm publish "./$tarball" --provenance --access public --tag "$channel"
          done
