summary: A desktop app, with Tauri 2
folder: desktop
toolchains: [rust, tauri]
setup: npm ci --ignore-scripts && cargo fetch --locked --manifest-path src-tauri/Cargo.toml
gates:
  build: npm run build
  test: cargo test --locked --manifest-path src-tauri/Cargo.toml
limits: The gates compile for Linux and open no window. Installers for macOS and Windows need those systems.
rules: |
  - `{{folder}}/` is a Tauri app. Logic lives in plain Rust functions with tests, and a command only calls one.
  - A command checks what the page sends it. Grant the narrowest permission in `src-tauri/capabilities/`.
  - No window opens here. Say in your report what a person should look at.
title: Scaffold the Tauri app
scaffold: |
  npx --yes create-tauri-app@latest {{folder}} --yes --template vanilla-ts --manager npm
  cd {{folder}}
  npm install
  cargo generate-lockfile --manifest-path src-tauri/Cargo.toml
finish: |
  - Add a Rust test of the example command.
