#!/usr/bin/env bats
# One contract, test/support/contract.ts, for every sandbox backend.

load support/project
load support/engines

setup() { new_project; }
teardown() { leave_backend; }

keeps_the_contract() {
  use_backend "$1"
  cd "$KIT" || return
  REPO=$PROJECT as_user node --import tsx --test --test-reporter=spec --test-timeout=80000 test/support/contract.ts
}

# A variant of a backend leaves out the cases that cannot differ for it.
variant_keeps_the_contract() { IS_VARIANT=1 keeps_the_contract "$1"; }

@test "Docker keeps the contract" { keeps_the_contract docker; }

@test "Podman keeps the contract" { keeps_the_contract podman; }

@test "rootless Podman keeps the contract" { variant_keeps_the_contract rootless-podman; }

@test "bubblewrap keeps the contract" { keeps_the_contract bwrap; }

@test "bubblewrap keeps the contract for an ordinary user" { variant_keeps_the_contract user-bwrap; }

@test "bubblewrap keeps the contract where overlays are missing" { variant_keeps_the_contract copying-bwrap; }

@test "no sandbox keeps the contract" { keeps_the_contract none; }
