name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/haldane
          key: programs-${{ hashFiles('test/framework/toolchain/*.go', 'hack/tools/**') }}
      # The script names Debian 12's packages. The real node needs root, and a /tmp that is no overlay.
      - run: |
          docker run --rm --privileged --volume /tmp --volume "$PWD:/src" --workdir /src \
            --volume "$RUNNER_TEMP/haldane:/cache" --env HALDANE_CACHE=/cache \
            --volume "$(command -v micromamba):/usr/local/bin/micromamba:ro" \
            golang:1.26-bookworm bash -c 'git config --system --add safe.directory /src && .ci/run'
      - if: always()
        run: sudo chown -R "$USER" . "$RUNNER_TEMP"
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: e2e-logs, path: bin/e2e/logs, if-no-files-found: ignore}

  dockerfiles:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      matrix:
        file: [Dockerfile, Dockerfile.loadtester]
    env:
      FILE: ${{ matrix.file }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - run: |
          for arch in amd64 arm64; do
            docker buildx build --file "$FILE" --platform "linux/$arch" --build-arg "REVISION=$GITHUB_SHA" --load --tag built .
            docker run --rm --platform "linux/$arch" built -version | grep "$GITHUB_SHA"
          done

  # A tag gives a draft release with the images as tarballs, and the charts. Nothing is pushed to a registry.
  release:
    if: github.ref_type == 'tag'
    needs: [check, dockerfiles]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: make images charts VERSION="$GITHUB_REF_NAME"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      # The load tester from make has no shell, which most hooks need.
      - run: |
          for arch in amd64 arm64; do
            docker buildx build --file Dockerfile.loadtester --platform "linux/$arch" --tag "haldane-loadtester:$GITHUB_REF_NAME" \
              --build-arg "VERSION=$GITHUB_REF_NAME" --build-arg "REVISION=$GITHUB_SHA" \
              --output "type=docker,dest=bin/images/haldane-loadtester-$arch.tar" .
          done
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes bin/images/*.tar bin/charts/*.tgz
