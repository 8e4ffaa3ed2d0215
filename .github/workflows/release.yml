# Builds and tries every package. For a tag, it attaches them to a draft of the release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  packages:
    strategy:
      matrix:
        include:
          - architecture: x86_64
            runner: ubuntu-24.04
          - architecture: aarch64
            runner: ubuntu-24.04-arm
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95.0
      - run: scripts/package
      # The fresh Debian root is left out, as it needs a Debian host.
      - run: sudo env "PATH=$PATH" scripts/prove-packages target/package glibc wheel conda
      - id: tarball
        run: echo "path=$(echo target/package/*.tar.gz)" >>"$GITHUB_OUTPUT"
      - uses: ./
        with:
          tarball: ${{ steps.tarball.outputs.path }}
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.architecture }}
          path: target/package/
          if-no-files-found: error
  release:
    if: github.ref_type == 'tag'
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- ferrocl* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ferrocl* SHA256SUMS
