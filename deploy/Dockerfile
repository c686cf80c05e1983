# From the top of the repository: docker build --file deploy/Dockerfile --tag capstan:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --package capstan && cp target/release/capstan /capstan

FROM debian:bookworm-slim
# git and ssh fetch sources, and ssh needs its user in /etc/passwd. Argo CD runs a plugin as 999.
# tini reaps what a cancelled fetch leaves.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 capstan \
    && useradd --uid 65532 --gid 65532 --no-log-init --create-home capstan \
    && useradd --uid 999 --gid 65532 --no-log-init --create-home argocd
COPY --from=build /capstan /usr/local/bin/capstan
USER 65532:65532
ENTRYPOINT ["tini", "--", "capstan"]
