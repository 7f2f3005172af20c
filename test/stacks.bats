#!/usr/bin/env bats
# Stacks, with real Docker, Compose and Redis. test/fixtures/stack is the project.

load support/project
load support/engines

setup() {
  new_project
  [ -n "${TEST_REDIS_IMAGE-}" ] || skip "needs Docker, Compose and a Redis image from .ci/engines.sh"
  use_backend docker
  ID=$(project_id)
  PATH=$TEST_COMPOSE:$PATH
  cp -R "$KIT"/test/fixtures/stack/* .
  cat >agent.config <<CONFIG
AGENT_RUNTIME=$BATS_TEST_TMPDIR/agent.sh
AGENT_COMPOSE=compose.yaml
AGENT_COMPOSE_ENV=.env
GATE_TEST=in-service app sh -c 'grep -x 200 \$npm_config_cache/package' && test "\$(in-service db redis-cli dbsize)" = 0
CONFIG
  serve node "$KIT/test/support/listener.mjs" "$SYNC/downloads"
  setting "AGENT_ALLOW_HOSTS=127.0.0.1:$PORT"
  commit
  printf '%s\r\n' "APP_IMAGE=$TEST_IMAGE" "DB_IMAGE=$TEST_REDIS_IMAGE" "PACKAGE=http://127.0.0.1:$PORT/package" \
    APP_URL=http://localhost:3000 SHOP_TOKEN=made-up-4f9a8b7c >.env
}

teardown() {
  leave_backend
  [ -z "${BATS_TEST_SKIPPED-}" ] || return 0
  local name
  name=nightcrew-stack-$ID
  docker network ls -q --filter "name=$name" | xargs -r docker network rm >/dev/null
  docker volume ls -q --filter "name=$name" | xargs -r docker volume rm >/dev/null
  docker images --format '{{.Repository}}:{{.Tag}}' "localhost/$name-*" | xargs -r docker rmi >/dev/null
}

leftovers() {
  docker ps -a --filter "name=$ID" --format '{{.Names}}'
  docker network ls --filter "name=$ID" --format '{{.Name}}'
  docker volume ls -q --filter "name=$ID"
}

# Where the status says that a ticket's app is published.
url_of() {
  mk agent-status JSON=1 | node -p 'JSON.parse(fs.readFileSync(0)).stacks.find((it) => it.tickets[0] === process.argv[1]).ports[0].url' "$1"
}

get() { node -e 'fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)' "$1"; }
# Asks until the page has this text. One process does it, since starting one for each try would keep a core busy.
serves() {
  timeout 60 node -e 'const [, url, text] = process.argv;
    const ask = () => fetch(url).then((reply) => reply.text()).catch(() => "").then((page) => page.includes(text) || setTimeout(ask, 300));
    ask()' "$1" "$2"
}
are_up() { [ "$(grep -ls '"branch":"agent/' .git/nightcrew/stacks/*/stack.json | wc -l)" = "$1" ]; }

@test "promise 2: two tickets run at once, each with its own services and data and no way to the engine's host, and both land" {
  serve nsenter --net="$TEST_ENGINE_NETWORK" node -e \
    'const it = net.createServer((socket) => socket.destroy()).listen(0, "0.0.0.0", () => console.log("listening " + it.address().port))'
  listener=$(nsenter --net="$TEST_ENGINE_NETWORK" node -p 'os.networkInterfaces().docker0?.[0].address ?? "172.17.0.1"'):$PORT
  docker run --rm -i -e "LISTENER=$listener" "$TEST_IMAGE" node <reach.cjs
  echo "LISTENER=$listener" >>.env
  agent <<'ARMS'
  implement:*)
    id=$AGENT_TICKET
    get() { node -e 'fetch(process.argv[1]).then((reply) => reply.text()).then((text) => console.log(text.trim()))' "$1"; }
    grep -c 'reached by its name: app, db' >seen
    . ./.env
    echo "ticket $id" | tee hello.txt >conf/note
    printf 'owner-%s' "$id" | in-service db sh -c 'redis-cli set "$(cat)" yes' >/dev/null
    in-service db cat /etc/shop/note /srv/shop/hello.txt >>seen
    in-service app sh -c 'echo "$PRICE" >made-$0; rm conf/note; echo bad >$npm_config_cache/package; echo $SHOP_TOKEN >/proc/1/fd/1; exit 3' "$id"
    echo "exit $? $(cat "made-$id") $(ls conf)" >>seen
    in-service app sh -c 'echo junk >db/Dockerfile' && git checkout -q db && in-service app head -1 db/Dockerfile >>seen
    in-service other true 2>&1 | grep -o 'one of.*' >>seen
    { get http://shop:3000/hello.txt; get "$APP_URL/hello.txt"; } >>seen
    LISTENER=$LISTENER node reach.cjs; direct=$?
    in-service app node reach.cjs; echo "host $direct $?" >>seen
    echo waiting >hello.txt
    in-service app timeout 120 sh -c 'until [ -e /tmp/go ]; do sleep 0.1; done'
    in-service db redis-cli keys '*' >>seen
    git checkout -q hello.txt; mv seen "seen-$id"; git add -f .env ;;
ARMS
  ticket 1
  ticket 2
  in_background run.ts
  eventually are_up 2
  one=$(url_of 1) two=$(url_of 2)
  [ "$one" != "$two" ]
  has "$(mk agent-status)" "$one"
  serves "$one/hello.txt" waiting
  serves "$two/hello.txt" waiting
  serves "$one/.env" "APP_URL=http://localhost:${one##*:}"
  get "$one/go"
  get "$two/go"
  wait "$PID" || { cat "$SYNC/out" && false; }
  cat "$SYNC/out"

  same "$(landed | tr ' ' '\n' | sort | xargs)" "1 2"
  for id in 1 2; do
    same "$(git show "main:seen-$id")" "$(printf '%s\n' 1 "ticket $id" "ticket $id" "exit 3 \$5 redis.conf" 'ARG FROM' 'one of: app, db' \
      "ticket $id" "ticket $id" 'host 7 7' "owner-$id")"
  done
  same "$(git log --format=%s main -- .env)" ""
  same "$(cat "$SYNC/downloads")" /package
  same "$(grep -c 'building the image' "$SYNC/out")" 1
  has "$(mk agent-logs N=1 SERVICE=app)" "[redacted]"
  has "$(mk agent-logs SERVICE=db)" "Ready to accept connections"
  same "$(leftovers)" ""
  has "$(mk agent-clean ALL=1)" "removed image localhost/nightcrew-stack-$ID"
  [ ! -e .git/nightcrew/stack-cache ]
}

@test "promise 4: a branch's own Compose file is never run; its failing service is red and can be mended; a killed stack is swept" {
  agent <<'ARMS'
  repair:*)
    grep -o 'The services did not start ([^)]*)' >seen
    git rm -q broken && in-service app echo mended >>seen
    in-service db redis-cli shutdown nosave
    for _ in 1 2 3 4 5; do in-service db true; code=$?; [ $code != 125 ] || break; done
    echo "stopped $code" >>seen && git add seen && git commit -qm Mend
    touch /var/tmp/waiting; sleep 120 ;;
ARMS
  ticket 1
  git checkout -qb agent/1 && echo "    privileged: true" | tee -a db/Dockerfile >>compose.yaml
  touch broken && git add broken && git commit -qam Break && git checkout -q main
  run ! mk gates N=1
  has "$output" "stack failed: service app exited with code 1"
  has "$output" "the app is broken"
  same "$(leftovers)" ""

  in_background steps/repair.ts N=1
  eventually are_up 1
  sandbox=nightcrew-$ID-$(ls .git/nightcrew/stacks)
  docker exec "$sandbox" timeout 60 sh -c 'until [ -e /var/tmp/waiting ]; do sleep 0.1; done'
  kill -KILL "$PID"
  wait "$PID" || true
  has "$(mk agent-clean DRY_RUN=1)" "would remove stack nightcrew-stack-$ID"
  # The next command sweeps the services and collects the work. Its own stack is refused, so nothing else runs.
  sed -i 's/^  db:$/&\n    privileged: true/' compose.yaml && git commit -qm Loosen compose.yaml
  run ! mk agent-review N=1
  has "$output" "service db has privileged"
  same "$(git show agent/1:seen)" "$(printf '%s\n' 'The services did not start (service app exited with code 1)' mended 'stopped 125')"
  run ! mk gates
  same "$(leftovers)" ""
}

@test "promise 4: what defines the stack is held; a base that never gets healthy is red" {
  sed -i /AGENT_COMPOSE=/d agent.config
  has "$(mk agent-init </dev/null)" "  AGENT_COMPOSE=compose.yaml"
  git checkout -q agent.config
  ticket 1
  cat >"$SYNC/held.ts" <<SCRIPT
require("$KIT/lib/run.ts").openRun(".").then(require("$KIT/lib/landing/controls.ts").controlsOf)
  .then(({ kindOf }) => console.log(["compose.yaml", "db/Dockerfile", "conf/redis.conf", "app.cjs"].filter(kindOf).join(" ")));
SCRIPT
  same "$(node "$KIT/scripts/load.cjs" "$SYNC/held.ts")" "compose.yaml db/Dockerfile"

  sed -i -e '/^  app:/,/^  db:/{/^  db:/!d}' -e 's/redis-cli ping/false/' compose.yaml && git commit -qam Sicken
  run ! mk gates AGENT_COMPOSE_TIMEOUT=2
  has "$output" "service db did not get healthy"
  has "$output" "Ready to accept connections"
  same "$(leftovers)" ""

  run ! mk agent-run AGENT_SANDBOX=none
  has "$output" "AGENT_COMPOSE needs the docker sandbox"
  [ ! -e "$SYNC/passes" ]
}
