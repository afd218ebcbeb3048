# Debian 12, or a later Debian or Ubuntu.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY scripts/install-packages scripts/
RUN scripts/install-packages build package
COPY . .
RUN make deb

FROM ${BASE_IMAGE}
COPY --from=build /source/build/layerbench_*.deb /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/layerbench_*.deb wrk strace valgrind \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
WORKDIR /results
CMD ["layerbench", "--help"]
