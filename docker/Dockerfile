# The sandbox image. It needs Node, git, bash and the agent CLIs; your project's toolchain comes with the base image.
# AGENT_IMAGE_FROM sets BASE_IMAGE, and the adapters' "# Install:" lines set AGENT_PACKAGES.
ARG BASE_IMAGE=docker.io/library/node:22-bookworm
FROM ${BASE_IMAGE}
USER root

COPY system.sh /tmp/system.sh
RUN sh /tmp/system.sh && rm /tmp/system.sh

ARG AGENT_PACKAGES=""
RUN if [ -n "${AGENT_PACKAGES}" ]; then npm install --global --no-audit --no-fund ${AGENT_PACKAGES} && npm cache clean --force; fi

USER 1000:1000
