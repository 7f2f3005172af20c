#!/bin/sh
# Debian's JDK, and Gradle. Sandboxes cannot reach the host from which ./gradlew would fetch it.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

version=${1:-8.14.3}
packages default-jdk-headless unzip
verified "https://services.gradle.org/distributions/gradle-$version-bin.zip" gradle.zip
unzip -q gradle.zip -d /opt
program gradle "/opt/gradle-$version/bin/gradle"
