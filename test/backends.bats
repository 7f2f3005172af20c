#!/usr/bin/env bats
# One contract, test/support/contract.ts, for every sandbox backend.
# shellcheck disable=SC2016 # an inner shell expands these

load support/project
load support/engines
load support/remote

setup() { new_project; }
teardown() { if [ -n "${MACHINE-}" ]; then leave_remote; else leave_backend; fi; }

keeps_the_contract() {
  use_backend "$1"
  cd "$KIT" || return
  REPO=$PROJECT as_user node --import tsx --test --test-reporter=spec --test-timeout=80000 test/support/contract.ts
}

# A variant of a backend leaves out the cases that cannot differ for it.
variant_keeps_the_contract() { IS_VARIANT=1 keeps_the_contract "$1"; }

# The next test runs the rest, on the same engine.
@test "Docker keeps the contract" { variant_keeps_the_contract docker; }

@test "a remote Docker that cannot see the launcher's files keeps the contract" {
  use_remote_docker
  seen=$(on_machine sh -c 'ls "$1"/disk/project "$1"/kit; docker run --rm --network none -v "$1:/m:ro" "$2" find /m' sh "$MACHINE" "$TEST_IMAGE")
  has "$seen" hello.txt
  has "$seen" Makefile
  same "$(grep ^/m <<<"$seen" | sort | xargs)" "/m /m/disk /m/kit"
  on_machine node --import tsx --test --test-reporter=spec --test-timeout=80000 test/support/contract.ts
}

@test "Podman keeps the contract" { keeps_the_contract podman; }

# bats test_tags=long
@test "rootless Podman keeps the contract" { variant_keeps_the_contract rootless-podman; }

@test "bubblewrap keeps the contract" { keeps_the_contract bwrap; }

@test "bubblewrap keeps the contract for an ordinary user" { variant_keeps_the_contract user-bwrap; }

# bats test_tags=long
@test "bubblewrap keeps the contract where overlays are missing" { variant_keeps_the_contract copying-bwrap; }

@test "no sandbox keeps the contract" { keeps_the_contract none; }
