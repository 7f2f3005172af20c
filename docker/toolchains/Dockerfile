# Adds one of AGENT_TOOLCHAINS to an image: for python@3.12, it runs `sh python.sh 3.12` as root.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
USER root

ARG TOOLCHAIN
ARG VERSION=""
COPY . /tmp/toolchains/
RUN cd /tmp/toolchains && sh "${TOOLCHAIN}.sh" ${VERSION} && rm -rf /tmp/toolchains /var/lib/apt/lists/* /root/.cache

USER 1000:1000
