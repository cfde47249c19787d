# Builds a wheel and a binary for each platform. A tag such as v0.2.0 makes them a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          rust-toolchain: "1.95"
          args: --release --out dist
      - name: Play the demos from the wheel
        run: .ci/try-wheel dist/*.whl
      - name: Take the binary out of the wheel
        env:
          TARGET: ${{ matrix.target }}
        run: |
          unzip -j dist/*.whl '*/scripts/dethrone' -d binary
          chmod +x binary/dethrone
          cp LICENSE binary
          tar -C binary -czf "dist/dethrone-$TARGET.tar.gz" dethrone LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum dethrone-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md for the upgrade steps." ./*
        env:
          GH_TOKEN: ${{ github.token }}
