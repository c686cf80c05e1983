# From the top of the repository: docker build --file deploy/Dockerfile --tag capstan:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --package capstan && cp target/release/capstan /capstan

# A release takes its binary from here, so that it is the one in the image.
FROM scratch AS binary
COPY --from=build /capstan /capstan

# tests/rig/image.py makes the same contents without a container engine, from the same files and these lines.
FROM debian:bookworm-slim
RUN --mount=type=bind,source=deploy/image,target=/mnt \
    apt-get update \
    && grep --invert-match '^#' /mnt/packages.txt | xargs apt-get install --yes --no-install-recommends \
    && rm -rf /var/lib/apt/lists/* \
    && sh /mnt/users.sh
COPY --from=build /capstan /usr/local/bin/capstan
USER 65532:65532
ENTRYPOINT ["tini", "--", "capstan"]
