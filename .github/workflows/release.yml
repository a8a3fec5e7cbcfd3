# Releases the version in Cargo.toml. CONTRIBUTING.md has the settings, and scripts/ the logic.
name: release

on:
  workflow_dispatch:
    inputs:
      rehearse:
        description: Only build and run the live check
        type: boolean
        default: false

permissions: {}

concurrency:
  group: release

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that this is the default branch, with a new version
        if: ${{ !inputs.rehearse }}
        env:
          GH_TOKEN: ${{ github.token }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          if [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then
            echo "::error::Release from $DEFAULT_BRANCH. Another branch can only rehearse."
            exit 1
          fi
          scripts/release.sh check

  build:
    needs: check
    strategy:
      matrix:
        # Each on its own processor, so that what is built can be run.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      TARGET: ${{ matrix.target }}
      PATCHGATE_REPOSITORY: ${{ github.repository }} # compiled in, for `init`
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build the wheel
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install maturin==1.17.0
          flags=(--release --target "$TARGET" --out dist)
          if [ "$RUNNER_OS" = Linux ]; then
            export TARGET_CC=musl-gcc
            # A static binary runs beside either C library.
            flags+=(--compatibility manylinux2014 musllinux_1_1)
          fi
          "$RUNNER_TEMP/python/bin/maturin" build "${flags[@]}"
      - name: Install the wheel, pack its binary and run the archive
        run: |
          "$RUNNER_TEMP/python/bin/pip" install --no-index dist/*.whl
          binary=$RUNNER_TEMP/python/bin/patchgate
          if [ "$RUNNER_OS" = Linux ]; then file "$binary" | grep -E 'static(ally|-pie) linked'; fi
          scripts/release.sh pack "$TARGET" "$binary" dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  live-check:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write # for the scratch branches, and to resolve a thread
      pull-requests: write # for the scratch pull request
      issues: write # for the scratch issue
      actions: write # to start live-runner.yml, and to run it again
      checks: read # a task holds the failed checks
      statuses: write # to post one that fails
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: x86_64-unknown-linux-musl
          path: ${{ runner.temp }}/dist
      - name: Try the archive against this repository
        env:
          GH_TOKEN: ${{ github.token }}
        # `exec`, so that the signal of a cancelled job reaches the clean-up.
        run: |
          tar -xzf "$RUNNER_TEMP"/dist/*.tar.gz -C "$RUNNER_TEMP" patchgate
          exec scripts/live-check.sh "$RUNNER_TEMP/patchgate"

  release:
    needs: live-check
    if: ${{ !inputs.rehearse }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # to create the release
      id-token: write # to sign the attestations
      attestations: write # to store them
    outputs:
      commit: ${{ steps.publish.outputs.commit }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
          path: ${{ runner.temp }}/dist
      # A private repository has attestations only on Enterprise Cloud.
      - if: github.event.repository.visibility == 'public' || vars.RELEASE_ATTEST == 'true'
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: ${{ runner.temp }}/dist/*
      - id: publish
        name: Upload, pin and tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: scripts/release.sh publish "$RUNNER_TEMP/dist"

  set-up:
    needs: release
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.release.outputs.commit }}
          persist-credentials: false
      - name: Get the published archive as the Action does
        env:
          PATCHGATE_RELEASE_TOKEN: ${{ github.token }}
        run: bash action/setup.sh

  pypi:
    needs: set-up
    if: vars.RELEASE_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: registries
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
          path: dist
      - name: Keep only the wheels
        run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@cef221092ed1bacb1cc03d23a2d87d1d172e277b # v1.14.0

  crates:
    needs: [release, set-up]
    if: vars.RELEASE_TO_CRATES == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: registries
    permissions:
      contents: read
      id-token: write # for trusted publishing
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.release.outputs.commit }}
          persist-credentials: false
      - id: auth
        uses: rust-lang/crates-io-auth-action@c6f97d42243bad5fab37ca0427f495c86d5b1a18 # v1.0.5
      # Verifying would run every dependency's build script beside the token. CI installs the packaged crates.
      - run: scripts/release.sh crates --no-verify
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}
