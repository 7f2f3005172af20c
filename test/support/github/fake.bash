# shellcheck shell=bash
# The fake GitHub for bats, after support/project and support/engines. server.ts says how to drive it.

# After new_project: pushes main to a new bare repository, $REMOTE, as origin, and points the kit at the fake.
# `leave_backend` in teardown ends it.
fake_github() {
  REMOTE=$BATS_TEST_TMPDIR/remote.git
  git init -q --bare -b main "$REMOTE"
  git remote add origin "$REMOTE"
  git push -qu origin main
  serve_github
}

# Starts a fake with no issues or pull requests, over $REMOTE.
serve_github() {
  cd "$KIT" || return
  serve node scripts/load.cjs "$KIT"/test/support/github/server.ts "$REMOTE"
  cd "$PROJECT" || return
  export GITHUB_API_URL=http://127.0.0.1:$PORT GITHUB_REPOSITORY=acme/shop GH_TOKEN=token-kit
}

# [AS=login] api_json METHOD PATH [JSON] prints the answer. bash makes the request itself, so this is cheap enough to poll.
api_json() (
  export LC_ALL=C
  local path=$2 body=${3-} answer
  [[ $path == /* ]] || path=/repos/acme/shop/$path
  exec 9<>"/dev/tcp/127.0.0.1/${GITHUB_API_URL##*:}" || exit
  printf '%s %s HTTP/1.0\r\nauthorization: token token-%s\r\nx-scene: 1\r\ncontent-length: %s\r\n\r\n%s' \
    "$1" "$path" "${AS:-owner}" "${#body}" "$body" >&9
  answer=$(cat <&9)
  [[ $answer == 'HTTP/1.1 2'* ]] || { echo "$1 $path: $answer" >&2 && exit 1; }
  sed $'1,/^\r$/d' <<<"$answer"
)

# [AS=login] api METHOD PATH [JSON] [EXPRESSION] acts as the owner, and is not logged, paged or faulted.
api() {
  local answer
  answer=$(api_json "$@") || return
  [ -z "${4-}" ] || node -p "const it = JSON.parse(fs.readFileSync(0)); String($4)" <<<"$answer"
}
