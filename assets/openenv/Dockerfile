# From the top of the repository: docker build -f assets/openenv/Dockerfile -t chipforge-env .
FROM rust:1-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY assets assets
COPY tasks tasks
COPY themes themes
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends verilator yosys iverilog g++ make python3 curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home player
COPY --from=build /source/target/release/bitmoth /usr/local/bin/
USER player
WORKDIR /home/player
# This also compiles Verilator's runtime into the image.
RUN bitmoth tasks check task_easy_syntax
EXPOSE 8000
HEALTHCHECK CMD curl --fail --silent http://127.0.0.1:8000/health
CMD ["bitmoth", "serve", "--host", "0.0.0.0"]
