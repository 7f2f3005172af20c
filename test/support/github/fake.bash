# shellcheck shell=bash
# The fake GitHub for bats, after support/project and support/engines. server.ts says how to drive it.

# After new_project: pushes main to a new bare repository, $REMOTE, as origin, and points the kit at the fake.
# `leave_backend` in teardown ends it.
fake_github() {
  REMOTE=$BATS_TEST_TMPDIR/remote.git
  git init -q --bare -b main "$REMOTE"
  git remote add origin "$REMOTE"
  git push -qu origin main
  cd "$KIT" || return
  serve node scripts/load.cjs "$KIT"/test/support/github/server.ts "$REMOTE"
  cd "$PROJECT" || return
  export GITHUB_API_URL=http://127.0.0.1:$PORT GITHUB_REPOSITORY=acme/shop GH_TOKEN=token-kit
}

# [AS=login] api METHOD PATH [JSON] [EXPRESSION] acts as the owner, and is not logged, paged or faulted.
api() {
  node --input-type=module -e '
    const [login, method, path, body, expression] = process.argv.slice(1);
    const url = new URL(path, process.env.GITHUB_API_URL + "/repos/acme/shop/");
    const headers = { authorization: "token token-" + login, "x-scene": "1" };
    const response = await fetch(url, { method, headers, body: body || undefined });
    const it = JSON.parse((await response.text()) || "null");
    if (!response.ok) throw new Error(response.status + " " + it.message);
    if (expression) console.log(String(eval(expression)));
  ' "${AS:-owner}" "$@"
}
