# An arena's `run` and `serve`. compose.yml builds it from the repository's root.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --all-features

FROM python:3.12-slim-bookworm
# The Python packages that your evaluator or your entries import.
COPY deploy/arena/requirements.txt /requirements.txt
RUN pip install --no-cache-dir --requirement /requirements.txt
COPY --from=build /source/target/release/dethrone /usr/local/bin/dethrone
ENV XDG_CACHE_HOME=/tmp/cache
USER 65532:65532
WORKDIR /arena
ENTRYPOINT ["dethrone"]
