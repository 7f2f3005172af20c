# shellcheck shell=bash
# A project that lands through pull requests on the fake GitHub, with one ticket file. The first pull request is number 1.

pull_project() {
  new_project
  fake_github
  setting AGENT_LAND=pr AGENT_IDLE_SLEEP=1
  ticket 1
}

# As pull_project, after a run that opened pull request 1 and left it. A file makes that run once. Each of its tests
# gets a copy of the result, at the same path since the files name it, and a new fake that is sent the kit's writes again.
published_project() {
  local saved=$BATS_FILE_TMPDIR/published method path body
  BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR/test
  rm -rf "$BATS_TEST_TMPDIR" && mkdir "$BATS_TEST_TMPDIR"
  if [ ! -d "$saved" ]; then
    pull_project
    mk agent-run AGENT_SELF_MERGE=never
    api GET /_/requests '' 'it.filter(({ method, status }) => method !== "GET" && status < 300)
      .map(({ method, path, body }) => [method, path, JSON.stringify(body)].join(" ")).join("\n")' >"$SYNC/writes"
    cp -Rp "$BATS_TEST_TMPDIR" "$saved"
    return
  fi
  cp -Rp "$saved/." "$BATS_TEST_TMPDIR"
  scratch_home
  # shellcheck disable=SC2034 # for the test
  PROJECT=$BATS_TEST_TMPDIR/project REMOTE=$BATS_TEST_TMPDIR/remote.git
  serve_github
  while read -r method path body; do AS=kit api "$method" "$path" "$body"; done <"$SYNC/writes"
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
