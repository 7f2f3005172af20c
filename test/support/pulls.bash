# shellcheck shell=bash
# A project that lands through pull requests on the fake GitHub, with one ticket file. The first pull request is number 1.

pull_project() {
  new_project
  fake_github
  setting AGENT_LAND=pr AGENT_IDLE_SLEEP=1
  ticket 1
}

remote() { git -C "$REMOTE" "$@"; }
merged() { PROJECT=$REMOTE landed; }
green() { api POST check-runs '{"head_sha": "*", "name": "test", "conclusion": "success"}'; }
labels() { api GET issues/1 '' 'it.labels.map(({ name }) => name).sort().join(" ")'; }

# colleague BRANCH FILE TEXT pushes a commit from another clone.
colleague() {
  local clone=$BATS_TEST_TMPDIR/clone
  rm -rf "$clone" && git clone -q -b "$1" "$REMOTE" "$clone"
  mkdir -p "$clone/$(dirname "$2")" && echo "$3" >"$clone/$2"
  git -C "$clone" add -A && git -C "$clone" commit -qm "A colleague's change" && git -C "$clone" push -q
}
