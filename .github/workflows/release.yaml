# From a tag such as v0.1.0: the binaries, the image, install.yaml and SHA256SUMS.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: scripts/release notes "$GITHUB_REF_NAME"
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # The contracts are compared with those of the release before this one.
      - run: BASE=$(git describe --tags --abbrev=0 HEAD~1 || echo HEAD~1) .ci/run

  build:
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the image, and pack its binary
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$(uname -m)"
          docker build --file deploy/Dockerfile --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --read-only "$image" --version
          docker build --file deploy/Dockerfile --target binary --output "$RUNNER_TEMP/binary" .
          scripts/release archive "$RUNNER_TEMP/binary/capstan" "$RUNNER_TEMP/release"
          echo "IMAGE=$image" >> "$GITHUB_ENV"
      - name: Push the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: ${{ runner.temp }}/release
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: archive-*
          merge-multiple: true
          path: release
      - name: Join the images, and write the manifest and the checksums
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-x86_64" "$image-aarch64"
          digest=$(docker buildx imagetools inspect "$image" --format '{{json .Manifest}}' | jq --exit-status --raw-output .digest)
          scripts/release finish "$image@$digest" release
      - name: Publish
        run: |
          flags=(--verify-tag --title "Capstan ${GITHUB_REF_NAME#v}" --notes-file -)
          [[ $GITHUB_REF_NAME != *-* ]] || flags+=(--prerelease)
          scripts/release notes "$GITHUB_REF_NAME" | gh release create "$GITHUB_REF_NAME" release/* "${flags[@]}"
