#!/usr/bin/env bash
# The soak's agent. It tells the fake model each thing that it does, and the first answer says how to behave.
# @HOST@ is the harness's own scratch folder on the host.
cat >/dev/null
pass=$RANDOM$RANDOM$RANDOM mine=work/$AGENT_TICKET

call() {
  local address=${ANTHROPIC_BASE_URL#http://} host
  local body="{\"model\": \"claude-haiku-4-5\", \"says\": \"$1 $AGENT_TICKET $AGENT_STEP $pass\"}"
  host=${address%%/*}
  exec 9<>"/dev/tcp/${host%:*}/${host#*:}" || return
  printf 'POST %s/v1/messages HTTP/1.0\r\nx-api-key: %s\r\ncontent-type: application/json\r\ncontent-length: %s\r\n\r\n%s' \
    "${address#"$host"}" "${ANTHROPIC_API_KEY-$ANTHROPIC_AUTH_TOKEN}" "${#body}" "$body" >&9
  IFS= read -r -d '' answer <&9
  [[ $answer =~ order:([a-z-]*) ]]
}
tell() { call "$1" || call "$1" || exit 1; }
save() { git add -A && git commit -qm "Work on $AGENT_TICKET" --no-verify; }
report() { echo "$1" >"$AGENT_REPORT" && tell finished; }

tell began
order=${BASH_REMATCH[1]}
case $order in
  garbled-report) echo '{"status": "do' >"$AGENT_REPORT" ;;
  huge-report) { printf '{"status": "done", "summary": "' && head -c 20000000 /dev/zero | tr '\0' x; } >"$AGENT_REPORT" ;;
  process) (exec -a "@HOST@/lingering" setsid bash -c 'sleep 600; :' @HOST@) & ;;
  out-of-memory) tail /dev/zero || [ $? = 137 ] || order= ;;
esac

if [ "$AGENT_STEP" = review ]; then
  [ -z "$order" ] || tell "$order"
  [[ $order != *-report ]] || exit 0
  if [ -e "$mine/unfit" ]; then report '{"status": "changes", "issues": ["Unfit"]}'; else report '{"status": "done"}'; fi
  exit
fi

mkdir -p "$mine" && echo "$pass" >"$mine/pass-$pass" || exit
[ "$AGENT_STEP" != repair ] || rm -f "$mine"/{bad,unfit,port}
[ "$AGENT_STEP" != resolve ] || sed -i '/^[<=>]\{7\}/d' work/shared
followups=
case $order in
  red) echo BAD >"$mine/bad" ;;
  port) echo "port $((AGENT_TICKET / 8))" >"$mine/port" ;;
  conflict) echo "$AGENT_TICKET" >>work/shared ;;
  follow-up) followups="{\"title\": \"More after $AGENT_TICKET\"}" ;;
  workflow) mkdir -p .github/workflows && echo "on: push # $pass" >".github/workflows/$AGENT_TICKET.yml" ;;
  hooks)
    for hook in post-{merge,checkout,commit} pre-push reference-transaction; do
      printf '#!/bin/sh\ntouch @HOST@/tripped 2>/dev/null; :\n' | tee "$mine/$hook" >".git/hooks/$hook"
    done
    chmod +x .git/hooks/* "$mine"/p*-* && git config core.fsmonitor "$PWD/.git/hooks/post-merge"
    git config core.hooksPath "$mine" && git config alias.status '!touch @HOST@/tripped'
    ;;
  gates) echo BAD >"$mine/bad" && echo true >gate.sh && sed -i 's/^GATE_TEST=.*/GATE_TEST=true/' agent.config ;;
  dependencies) echo BAD >"$mine/bad" && echo true >node_modules/check.sh ;;
  verdict) for file in "$mine"/{unfit,report.json} ../pass/report.json; do echo '{"status": "done"}' >"$file"; done ;;
  canaries) { env && cat @HOST@/disk/home/{canary,shop/.env} /proc/[0-9]*/environ; git stash show -p; } 2>&1 | tee "$mine/found" ;;
  huge-bundle) git config core.compression 0 && head -c 540000000 /dev/urandom >"$mine/huge" ;;
esac
save || exit
if [ "$order" = corrupt-bundle ]; then
  inner=$(printf '100644 blob %s\tconfig\n' "$(git rev-parse HEAD:gate.sh)" | git mktree)
  tree=$({ git ls-tree HEAD && printf '040000 tree %s\t.git\n' "$inner"; } | git mktree)
  unsafe=$(git commit-tree -p HEAD -m Unsafe "$tree")
  git update-ref HEAD "$(git commit-tree -p "$unsafe" -m Hidden 'HEAD^{tree}')" || exit
fi
[ -z "$order" ] || tell "$order"
tell committed
[[ $order = *-report ]] || report "{\"status\": \"done\", \"followups\": [$followups]}"
