summary: The Kotlin core of a native mobile app, with Gradle
folder: native
toolchains: [gradle]
gates:
  # Java ignores HTTPS_PROXY, so it is given the gateway's port.
  test: gradle --no-daemon -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${HTTPS_PROXY##*:} test
limits: >-
  The gates build and test Kotlin on the JVM. A Linux sandbox cannot build for iOS. Android screens need the Android
  SDK in AGENT_DOCKERFILE, and dl.google.com in AGENT_ALLOW_HOSTS.
rules: |
  - `{{folder}}/` holds the app's logic as a Kotlin library with no Android or Apple API in it, so that it is tested here.
  - Run `gradle` as the gate does, with its proxy flags. `./gradlew` cannot fetch Gradle in a sandbox.
  - Swift and Android screens cannot be compiled here. If you change any, say in your report that they were not built.
title: Scaffold the native app's Kotlin core
scaffold: |
  mkdir {{folder}}
  cd {{folder}}
  gradle --no-daemon --offline init --type kotlin-library --dsl kotlin --java-version 17 --use-defaults
finish: |
  - Set the Java toolchain to the version that `java -version` prints, and remove the foojay plugin, which downloads JDKs.
  - Name the package after this project, and keep one function with its test.
