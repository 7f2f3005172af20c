#!/usr/bin/env bats
# make agent-queue on real folders of tickets.

load support/project

setup() { new_project; }

@test "the sample tickets read as expected, in exactly the documented shape" {
  cp "$KIT"/test/fixtures/plain/tickets/* tickets/
  has "$(head -n 1 tickets/2-windows.md)" $'\xef\xbb\xbf---\r'
  mk agent-queue JSON=1 >"$SYNC/queue.json"
  node - "$SYNC/queue.json" "$KIT/test/fixtures/plain/expected.json" <<'JS'
const { deepStrictEqual: same } = require("node:assert");
const [queue, expected] = process.argv.slice(2).map((path) => require(path));
same(Object.keys(queue), ["tickets", "problems"]);
for (const ticket of queue.tickets) same(Object.keys(ticket), ["id", "title", "state", "blockedBy", "reason"]);
for (const problem of queue.problems) same(Object.keys(problem), ["file", "message"]);
same(Object.fromEntries(queue.tickets.map(({ id, state, blockedBy }) => [id, { state, blockedBy }])), expected.tickets);
same(queue.problems.map(({ file }) => file).sort(), expected.problems.sort());
same(queue.tickets.slice(0, 4).map(({ id }) => id), ["1", "2", "4", "7"]);
JS
}

@test "a cycle, an unknown blocker, a shared id and a broken file are named, and the rest of the queue runs" {
  ticket 1 "blocked_by: 2" && ticket 2 "blocked_by: 1" && ticket 3 "blocked_by: 99"
  ticket 4 && cp tickets/4-work.md tickets/4-copy.md
  ticket 5 "labels: [oops" && ticket 6
  run -0 mk agent-queue
  has "$output" "waits for 2, in a cycle of blockers (edit tickets/1-work.md)"
  has "$output" '"99", which is no known ticket (edit tickets/3-work.md)'
  has "$output" "tickets/4-copy.md: the id 4 is used by"
  has "$output" "tickets/5-work.md: the front matter is not valid YAML"
  mk agent-run
  same "$(landed)" 6
}

@test "a held ticket and its dependant show the command that releases it, however long the reason" {
  ticket 1 && ticket 2 "blocked_by: 1"
  agent <<'SH'
  implement:1) report "{\"status\": \"blocked\", \"summary\": \"$(seq 500 | xargs)\"}" ;;
SH
  mk agent-run
  run -0 mk agent-queue
  has "$output" "waits for 1, which is held (make agent-requeue N=1)"
  has "$output" "... (make agent-requeue N=1)"
  mk agent-requeue N=1
  same "$(queue_field 1 state)" ready
}

@test "promise 6: a landed ticket that still says ready is done, and a new file with its id is new" {
  ticket 1 && commit
  git switch -q -c older
  mk agent-run
  has "$(cat tickets/1-work.md)" "status: ready-for-agent"
  same "$(queue_field 1 state)" "done"
  rm tickets/1-work.md
  printf '# Something else\n\nStatus: ready-for-agent\n' >tickets/1-other.md
  same "$(queue_field 1 state)" ready
}

@test "templates, shell syntax, a leading dash and terminal escapes in a ticket stay text" {
  title="--amend {{ticket}} \$(touch $SYNC/ran) \`touch $SYNC/ran\`"
  printf '# %s\n\nStatus: ready-for-agent\n' "$title" >tickets/1-odd.md
  printf '# a\033[2Jb\302\233c\342\200\256d\n' >tickets/2-escapes.md
  shown=$(mk agent-queue && mk agent-queue JSON=1)
  for unsafe in $'\033' $'\302\233' $'\342\200\256'; do lacks "$shown" "$unsafe"; done
  mk agent-run
  has "$(cat "$SYNC/prompt-implement-1")" "$title"
  has "$(git log -1 --format=%B main)" "--amend {{ticket}} \$(touch"
  [ ! -e "$SYNC/ran" ]
}

@test "an empty queue says how to add a ticket, and a bad folder or setting is one line" {
  rmdir tickets
  has "$(mk agent-queue)" 'Add a Markdown file to tickets/ with the line "Status: ready-for-agent"'
  run -1 kit_script steps/queue.ts AGENT_TICKETS=hello.txt
  same "${#lines[@]}" 1
  has "$output" "hello.txt is not a folder"
  setting AGENT_CONCURENCY=2
  run -1 kit_script steps/queue.ts
  same "$output" "nightcrew: agent.config.local:1: unknown key AGENT_CONCURENCY (did you mean AGENT_CONCURRENCY?)"
}

@test "AGENT_TICKETS and AGENT_LABEL choose the folder and the word, from make's command line too" {
  mkdir "to do" && echo "Status: Go" >"to do/1.md"
  setting "AGENT_TICKETS=to do" AGENT_LABEL=later
  has "$(mk agent-queue)" "not queued"
  has "$(mk agent-queue AGENT_LABEL=go)" "ready  1"
}
