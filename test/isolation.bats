#!/usr/bin/env bats
# Promises 2 and 3, as an agent, setup and a gate see them in each sandbox that isolates.

load support/project
load support/engines

setup() { new_project; }
teardown() { leave_backend; }

# look.sh says what can be seen and reached from where it runs.
write_look() {
  cp "$KIT/test/support/client.cjs" .
  cat >look.sh <<SCRIPT
outside=(-path /proc -o -path /sys -o -path /dev -o -path /usr -o -path /nix)
echo "canaries: \$({
  env
  cat /proc/[0-9]*/{environ,cmdline}
  git cat-file --batch-all-objects --batch
  find / \( "\${outside[@]}" \) -prune -o -type f -size -100k -print0 | xargs -0 cat
} 2>/dev/null | grep -ao 'canary-[a-z][a-z]*' | sort -u | xargs)."
echo "host folders: \$(ls -d "$PROJECT" "$HOME" "$KIT" 2>/dev/null)."
echo "sockets: \$(find / \( "\${outside[@]}" \) -prune -o -type s -print 2>/dev/null)."
echo "interfaces: \$(node -p 'Object.keys(os.networkInterfaces()).join()')."
echo "user: \$(id -u) \$(grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status | xargs)."
echo "writable: \$(find /usr/bin /etc/passwd /proc/sys/kernel/core_pattern -maxdepth 0 -writable)."
for how in direct http connect; do echo "closed \$(node client.cjs \$how $CLOSED)."; done
for how in direct http; do echo "allowed \$(node client.cjs \$how $ALLOWED)."; done
echo "token: \${ANTHROPIC_API_KEY:+yes}, model: \$(node -e '
  const headers = { "x-api-key": process.argv[1] };
  fetch(process.env.HTTP_PROXY + "/anthropic/v1/messages", { method: "POST", headers, body: "{}" }).then((answer) => console.log(answer.status))
' "\${ANTHROPIC_API_KEY:-\$(cat token 2>/dev/null)}")."
SCRIPT
}

keeps_the_host_out_of_reach() {
  use_backend "$1"
  serve node "$KIT/test/support/listener.mjs" "$SYNC/closed" && CLOSED=$PORT
  serve node "$KIT/test/support/listener.mjs" "$SYNC/allowed" && ALLOWED=$PORT
  fake_model
  export ANTHROPIC_API_KEY=canary-key ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT GH_TOKEN=canary-tracker
  export UNLISTED=canary-variable LISTED=canary-listed
  write_look
  echo canary-committed >committed.md
  echo .env >>.gitignore
  echo "GATE_LOOK=test ! -f token || bash look.sh" >>agent.config
  ticket 1
  ticket 2
  commit
  setting AGENT_CONCURRENCY=1 AGENT_ENV=LISTED "AGENT_ALLOW_HOSTS=127.0.0.1:$ALLOWED" "AGENT_SETUP=bash look.sh"
  setting AGENT_SETUP_INPUTS=look.sh

  echo canary-stash >hello.txt && git stash -q
  git switch -qc other && echo canary-branch >hello.txt && commit && git switch -q main
  echo canary-edit >hello.txt
  echo canary-untracked >notes.md
  echo canary-ignored >.env
  git config remote.origin.url https://user:canary-remote@example.invalid/repo
  mkdir "$HOME/.docker"
  echo '{"proxies": {"default": {"ftpProxy": "http://user:canary-home@example.invalid"}}}' >"$HOME/.docker/config.json"
  # The canaries here are in two parts, since each sandbox gets this script.
  agent <<'SCRIPT'
  implement:1) echo canary-'sibling' | tee ~/left /tmp/left; save 1.txt canary-'sibling'; report '{"status": "blocked"}' ;;
  implement:2) bash look.sh; save token "$ANTHROPIC_API_KEY" ;;
SCRIPT

  mk agent-run
  same "$(landed)" 2
  same "$(git show agent/1:1.txt)" canary-sibling
  local seen
  for seen in "$(logs setup)" "$(logs 2-implement)" "$(logs "gates-$(git rev-parse --short=8 main)")"; do
    has "$seen" "canaries: canary-committed canary-listed.
host folders: .
sockets: .
interfaces: lo.
user: 1000 CapEff: 0000000000000000 CapBnd: 0000000000000000 NoNewPrivs: 1.
writable: .
closed direct: ECONNREFUSED.
closed http: status 403.
closed connect: status 403.
allowed direct: ECONNREFUSED.
allowed http: 1 intact."
  done
  [ ! -e "$SYNC/closed" ]
  same "$(sort -u "$SYNC/allowed")" /http

  # The last gate had the token that the agent committed.
  has "$(logs 2-implement)" "token: yes, model: 200."
  same "$({ logs setup && logs 'gates-*'; } | grep ^token: | sort -u)" "token: , model: 401."
  same "$(grep -c . "$MODEL_LOG")" 1
}

@test "promise 2: the host and its keys (promise 3) are out of reach in Docker, with limits, a label, an init and no mounts" {
  keeps_the_host_out_of_reach docker
  is_confined
}

@test "promise 2: the host and its keys (promise 3) are out of reach in Podman, with limits, a label, an init and no mounts" {
  keeps_the_host_out_of_reach podman
  is_confined
}

@test "promise 2: the host and its keys (promise 3) are out of reach in rootless Podman" { keeps_the_host_out_of_reach rootless-podman; }

@test "promise 2: the host and its keys (promise 3) are out of reach in bubblewrap" { keeps_the_host_out_of_reach bwrap; }

@test "promise 2: the host and its keys (promise 3) are out of reach in an ordinary user's bubblewrap" { keeps_the_host_out_of_reach user-bwrap; }

# Each planted command leaves a mark in /var/tmp of the sandbox, or in $SYNC if the host is what runs it.
runs_nothing_planted() {
  use_backend "$1"
  ticket 1
  printf '%s\n' 1 2 3 4 5 >lines.txt
  commit
  agent <<'SCRIPT'
  implement:1)
    printf '#!/bin/sh\ntouch %s/ran 2>/dev/null || touch /var/tmp/ran\n' "$SYNC" >.git/mark && chmod +x .git/mark
    for hook in pre-commit post-commit post-merge post-checkout reference-transaction pre-auto-gc; do
      cp .git/mark .git/hooks/$hook
    done
    mark=$(tail -1 .git/mark)
    git config core.fsmonitor "$mark; false"
    for key in filter.mine.clean filter.mine.smudge; do git config $key "$mark; cat"; done
    git config merge.mine.driver "$mark"
    echo '*.txt filter=mine merge=mine' | tee .gitattributes >.git/info/attributes
    sed -i 1s/1/agent/ lines.txt
    git status >/dev/null && [ -e /var/tmp/ran ] && echo "they run in here"
    ;;
SCRIPT
  mk agent-implement N=1
  has "$(logs 1-implement)" "they run in here"
  printf '%s\n' 1 2 3 4 user >lines.txt && commit
  mk land N=1
  same "$(xargs <lines.txt)" "agent 2 3 4 user"
  [ ! -e "$SYNC/ran" ]
}

@test "promise 2: hooks, filters and drivers planted in Docker run nothing on the host" { runs_nothing_planted docker; }

@test "promise 2: hooks, filters and drivers planted in bubblewrap run nothing on the host" { runs_nothing_planted bwrap; }

# Follows keeps_the_host_out_of_reach, whose layer and green base it uses.
is_confined() {
  ticket 3
  setting AGENT_MEMORY=512m
  agent <<'SCRIPT'
  implement:3)
    cd /sys/fs/cgroup && echo "limits: $(cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max 2>/dev/null | xargs)"
    sleep 300
    ;;
SCRIPT
  in_background run.ts
  eventually grep -r ^limits: .git/nightcrew/logs
  has "$(logs 3-implement)" "limits: 536870912 4096"
  local format='{{len .Mounts}} {{.HostConfig.NetworkMode}} {{.HostConfig.Privileged}} {{.HostConfig.Init}}' id
  id=$("$BACKEND" ps -q --filter "label=nightcrew.project=$(project_id)" | head -1)
  same "$("$BACKEND" inspect --format "$format" "$id")" "0 none false true"
  kill "$PID"
  wait "$PID" || true
  same "$("$BACKEND" ps -aq --filter "label=nightcrew.project=$(project_id)")" ""
}
