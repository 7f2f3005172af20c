#!/usr/bin/env bats
# Tickets on a remote Docker engine. test/backends.bats shows that it cannot see the launcher's files.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/remote

setup() {
  new_project
  ticket 1
  setting 'GATE_TEST=test -f hello.txt'
  use_remote_docker
}
teardown() { leave_remote; }

# Starts make agent-run, and waits until its agent has said that word.
run_until() {
  there agent-run >"$SYNC/out" 2>&1 3>&- &
  RUN=$!
  eventually grep -r "$1" "$PROJECT/.git/nightcrew/logs"
}

@test "promise 6: a ticket lands after a crash and a dropped connection, and another machine at the same path sweeps nothing" {
  agent <<<'implement:1) n=$(ls | grep -c part); echo work >"part$n.txt"; [ "$n" = 2 ] || { echo "waiting-$n"; sleep 300; } ;;'
  mkdir "$BATS_TEST_TMPDIR/other" && cp -R "$PROJECT" "$HOME" "$SYNC" "$BATS_TEST_TMPDIR/other"

  # Over a local socket, sandboxes have the names that they had on any engine in version 0.2.
  DOCKER_HOST=$LOCAL_HOST DOCKER_TLS_VERIFY='' DOCKER_CERT_PATH='' run_until waiting-0
  end_machine "$RUN"
  run_until waiting-1

  id=$(id_there engineId)
  mine() { docker ps -q --filter "name=$id" && docker images -q "localhost/nightcrew-layer-$id"; }
  before=$(mine | sort)
  DISK=$BATS_TEST_TMPDIR/other there gates
  DISK=$BATS_TEST_TMPDIR/other there agent-clean ALL=1
  same "$(comm -23 <(echo "$before") <(mine | sort))" ""

  touch "$NETWORK/blip"
  wait "$RUN" || { cat "$SYNC/out" && false; }
  has "$(cat "$SYNC/out")" "the connection to docker dropped"
  same "$(landed) $(git ls-tree --name-only main | grep -c part)" "1 3"
  same "$(grep -o '"outcome":"[a-z]*"' .git/nightcrew/journal.jsonl | cut -d'"' -f4 | xargs)" "interrupted interrupted done done"
}

@test "an engine that is down, or lacks the image, is named before any ticket is claimed, and the doctor checks its TLS" {
  run ! there agent-run AGENT_IMAGE=localhost:1/none
  has "$output" "which is not at $DOCKER_HOST"

  docker context create far --docker "host=$DOCKER_HOST,cert=$NETWORK/cert.pem,key=$NETWORK/key.pem,skip-tls-verify=true"
  DOCKER_HOST='' DOCKER_CONTEXT=far run -0 there agent-doctor
  has "$output" "docker answers at $DOCKER_HOST"
  has "$output" "without verified TLS"

  touch "$NETWORK/down"
  run ! there agent-run
  has "$output" "$DOCKER_HOST cannot be reached"
  [ ! -e .git/nightcrew/journal.jsonl ]
  bare_path bwrap
  run -0 mk agent-build AGENT_SANDBOX=auto
  has "$output" "passed over docker: its engine is at $DOCKER_HOST"
}
