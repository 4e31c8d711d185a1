# The referee, with the compilers that Debian has. compose.yaml builds and runs it: see docs/guides/run-in-docker.md.

# One release of Debian has one Python, so the packages that are stored with bots suit every later build.
FROM docker.io/library/debian:13

# There is no C#, which Debian lacks, and no Kotlin, of which it has only 1.3.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates python3-venv tini \
        cmake g++ make nlohmann-json3-dev \
        cargo default-jdk-headless golang-go maven nodejs npm ruby \
        clang libclang-rt-dev-wasm32 libstd-rust-dev-wasm32 lld rust-llvm wasi-libc \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 1000 --home-dir /data --no-create-home durak \
    && install --directory --owner durak --group durak --mode 700 /data /backups

# Only what .dockerignore lets through.
COPY . /opt/source
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir '/opt/source[serve,wasm]' \
    && ln -s /opt/venv/bin/referee /usr/local/bin/referee

USER 1000:1000
WORKDIR /data
ENV LANG=C.UTF-8

# tini reaps orphans, and tells only the referee to stop. A bot that got the signal too would seem to have crashed.
ENTRYPOINT ["tini", "--"]
CMD ["referee", "--help"]
