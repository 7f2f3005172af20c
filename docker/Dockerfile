# The sandbox image. It needs Node, git, bash and the agent CLIs; your project's toolchain comes with the base image.
# AGENT_IMAGE_FROM sets BASE_IMAGE, and the adapters' "# Install:" lines set AGENT_PACKAGES.
ARG BASE_IMAGE=docker.io/library/node:22-bookworm
FROM ${BASE_IMAGE}
USER root

COPY system.sh /tmp/system.sh
RUN sh /tmp/system.sh && rm /tmp/system.sh

ARG AGENT_PACKAGES=""
# Some CLIs put their program in place with an install script, which npm wants named. An older npm ignores the variable.
RUN if [ -n "${AGENT_PACKAGES}" ]; then \
      npm_config_allow_scripts="$(echo "${AGENT_PACKAGES}" | tr ' ' ,)" \
      npm install --global --no-audit --no-fund ${AGENT_PACKAGES} && npm cache clean --force; \
    fi

USER 1000:1000
