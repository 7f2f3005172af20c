# shellcheck shell=bash
# A project whose tickets take the story pipeline, after `load support/project`.

# Its second gate runs each tests/*.sh.
story_project() {
  new_project "$@"
  # shellcheck disable=SC2016 # the gate's shell expands this
  echo 'GATE_STORY=for t in tests/*.sh; do [ ! -e $t ] || sh $t || exit 1; done' >>agent.config
  echo AGENT_PIPELINE=story >>agent.config
  story_agent </dev/null
  commit
}

# As `agent`. Unless an arm says otherwise, a story has two criteria and one test, which wants <ticket>.txt.
# `try` prints how many times this step has run for this ticket, and `judge` takes a true or false for each criterion.
story_agent() {
  {
    cat
    cat <<'ARMS'
  refine:*) report '{"status": "done", "summary": "Shoppers want a file.", "output": {"criteria": ["It exists", "2. It is short"]}}' ;;
  design:*) report '{"status": "done", "output": {"document": "One file, with `{{plan}}` in it."}}' ;;
  plan:*) report '{"status": "done", "summary": "Write it, then stop."}' ;;
  tests:*) save "tests/$AGENT_TICKET.sh" "test -f $AGENT_TICKET.txt" ;;
  accept:*) judge true true ;;
  summarize:*) report '{"status": "done", "output": {"owner": "There is a file.", "engineer": "It is text.", "commit": "Add the file\n\nShoppers asked. Fixes #99", "pullTitle": "Give shoppers a file"}}' ;;
  repair:*) save "$AGENT_TICKET.txt" "repair $(try)" ;;
ARMS
  } | agent
  local helpers=$BATS_TEST_TMPDIR/story-helpers.sh
  cat >"$helpers" <<'HELPERS'
try() { grep -cx "$AGENT_STEP:$AGENT_TICKET" "$SYNC/passes"; }
judge() { report '{"status": "done", "output": {"criteria": [{"number": 1, "met": '"$1"'}, {"number": 2, "met": '"$2"', "evidence": "wc says 9"}]}}'; }
HELPERS
  sed -i.old "s|^case |. '$helpers'; case |" "$BATS_TEST_TMPDIR/agent.sh"
}

# The steps that one ticket has been through.
steps_of() { sed -n "s/:$1\$//p" "$SYNC/passes" | xargs; }
