#!/usr/bin/env bats
# Installing the kit into a project, working there, and updating the copy. test/install.test.ts has the finer cases.
# shellcheck disable=SC2016 # dollar signs are meant to stay as typed

load support/project

# The kit's working files as a repository with one commit, which is also what GitHub makes of a template.
setup_file() {
  export SOURCE=$BATS_FILE_TMPDIR/source NPM_SETTINGS=$BATS_FILE_TMPDIR/npm-settings
  # npm keeps the developer's registry and cache, which already holds the kit's packages.
  node -e 'for (const [key, value] of [...Object.entries(process.env).filter(([key]) => /^(npm_config_.*|(https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i.test(key)),
    ["npm_config_userconfig", process.env.npm_config_userconfig ?? os.homedir() + "/.npmrc"],
    ["npm_config_cache", process.env.npm_config_cache ?? os.homedir() + "/.npm"]]) process.stdout.write(`${key}=${value}\0`)' >"$NPM_SETTINGS"
  mkdir "$SOURCE"
  (cd "$KIT" && git ls-files -z --cached --others --exclude-standard | tar -c --null -T -) | tar -x -C "$SOURCE"
  git -C "$SOURCE" init -q -b main
  git -C "$SOURCE" add -Af
  git -C "$SOURCE" -c user.name=Kit -c user.email=kit@example.com -c commit.gpgSign=false commit -qm "Initial commit"
}

# tsx caches what it compiles by path, so the projects take turns in one place.
setup() { new_project "$BATS_FILE_TMPDIR/my shop"; }

teardown() {
  stop_launcher
  rm -rf "$BATS_FILE_TMPDIR/my shop"
}

# Runs a command with a real npm. Its downloads are shared with the developer's cache, and what npx unpacks is not.
with_npm() {
  local settings=() setting
  while IFS= read -rd '' setting; do
    settings+=("$setting")
    [[ $setting != npm_config_cache=* ]] || { mkdir -p "$HOME/.npm" "${setting#*=}/_cacache" && ln -sfn "${setting#*=}/_cacache" "$HOME/.npm/_cacache"; }
  done <"$NPM_SETTINGS"
  env "${settings[@]}" npm_config_cache="$HOME/.npm" npm_config_prefer_offline=true npm_config_yes=true \
    npm_config_audit=false npm_config_update_notifier=false "$@"
}

npx_install() {
  if with_npm npx "$1" install; then return; fi
  with_npm npm view tsx version --fetch-retries=0 --fetch-timeout=20000 >/dev/null 2>&1 || skip "npm's registry cannot be reached"
  return 1
}

# Saves a copy its own `npm ci`.
lend_packages() { mkdir "$1/node_modules" && ln -s "$KIT"/node_modules/* "$1/node_modules" && cp "$KIT/node_modules/.package-lock.json" "$1/node_modules"; }

lands_tickets() {
  commit "Install"
  ticket 1
  ticket 2
  make agent-run N=1
  make agent-implement N=2
  has "$(make gates 2>&1)" green
  make land N=2
  same "$(landed)" "1 2"
}

@test "from the checkout, beside a Makefile, scripts/ and lib/: tickets land, and an edited step is used and survives an update" {
  mkdir scripts lib
  echo mine | tee scripts/run.ts lib/run.ts
  printf 'export N = 99\nexport REPO = shop/shop\nbuild:\n\t@echo built $(N)' >Makefile
  echo /node_modules >.gitignore
  printf '%s\n' '*.bundle' '*.mk' prompts/ package-lock.json >>.gitignore
  commit
  echo '.*/' >.git/info/exclude
  has "$(make -s -C "$KIT" agent-install DEST="$PROJECT")" "Git ignores .nightcrew/"
  rm .git/info/exclude
  same "$(git status --porcelain | xargs)" "M .gitignore M Makefile ?? .nightcrew/ ?? tickets/"
  same "$(make)" "built 99"
  git check-ignore -q agent.config.local
  [ ! -e .nightcrew/test ]
  lend_packages .nightcrew
  has "$(make agent-queue JSON=1)" '"state": "idle"'
  run -0 make agent-help
  has "$output" "sync-template"
  lacks "$output" "own checkout"

  echo "console.error('my own review step');" >>.nightcrew/scripts/steps/review.ts
  run -0 lands_tickets
  has "$output" "my own review step"
  commit "Tickets"
  make -s -C "$KIT" agent-install DEST="$PROJECT"
  same "$(git status --porcelain)" ""

  git clone -q "$SOURCE" "$BATS_TEST_TMPDIR/newer"
  cd "$BATS_TEST_TMPDIR/newer"
  { echo "// Newer" && cat "$SOURCE/scripts/steps/review.ts"; } >scripts/steps/review.ts
  printf '\n## 9.0.0\n\n### Upgrade steps\n\n- Feed the cat.\n' >>CHANGELOG.md
  mv "$PROJECT" ../first
  git clone -q --depth 1 "file://$BATS_TEST_TMPDIR/first" "$PROJECT"
  cd "$PROJECT"
  lend_packages .nightcrew
  run -0 make sync-template FROM="$BATS_TEST_TMPDIR/newer"
  has "$output" "Feed the cat."
  same "$(head -1 .nightcrew/scripts/steps/review.ts)" "// Newer"
  has "$(tail -1 .nightcrew/scripts/steps/review.ts)" "my own review step"

  echo mine >>.nightcrew/prompts/review.md
  echo theirs >>"$BATS_TEST_TMPDIR"/newer/prompts/review.md
  mkdir -p .git/nightcrew/locks
  (cd .nightcrew && exec node --import tsx -e 'import("./lib/lock.ts").then(({ Locks }) => new Locks("../.git/nightcrew/locks").take("launcher")); setTimeout(() => {}, 60000)') 3>&- &
  export PID=$!
  eventually compgen -G '.git/nightcrew/locks/launcher@*'
  run ! make sync-template
  has "$output" "a launcher is running"
  same "$(tail -1 .nightcrew/prompts/review.md)" mine
  kill "$PID"
  wait "$PID" || true
  run ! make sync-template
  has "$output" "  .nightcrew/prompts/review.md"
  run ! make agent-run
  has "$output" "left conflict markers"
}

@test "npx installs from a packed tarball into a project with no package.json, and the copy installs its own packages" {
  tarball=$BATS_TEST_TMPDIR/$(cd "$BATS_TEST_TMPDIR" && with_npm npm pack --loglevel=error "$SOURCE")
  npx_install "file:$tarball"
  same "$(cat .nightcrew/source.txt)" ""
  same "$(cat .git/nightcrew/source.txt)" "$(cd "$BATS_TEST_TMPDIR" && pwd -P)/${tarball##*/}"
  has "$(with_npm make help)" "agent-run"
  lands_tickets
  same "$(git ls-files | grep -cE '^package|node_modules')" 0
  # npm has left nothing out.
  has "$(make sync-template FROM="$SOURCE")" "No file to update"
}

# bats test_tags=long
@test "npx installs from a git URL into a path with a space, and updates from there" {
  npx_install "git+file://$SOURCE"
  lend_packages .nightcrew
  lands_tickets
  has "$(make sync-template)" "No file to update from git+file://$SOURCE"
  echo '{"name": "shop", "version": "1.0.0"}' >package.json
  run -0 with_npm npm pack --dry-run --json
  has "$output" '"Makefile"'
  lacks "$output" ".nightcrew/"
}

@test "agent-init moves the kit aside in a repository made from the template" {
  cd .. && rm -rf "$PROJECT"
  git clone -q "$SOURCE" "$PROJECT"
  cd "$PROJECT"
  lend_packages .
  echo "Be brief." >>prompts/review.md
  echo mine >lib/mine.py
  make agent-init
  same "$(find . -mindepth 1 -maxdepth 1 | LC_ALL=C sort | xargs)" "./.git ./.gitattributes ./.gitignore ./.nightcrew ./Makefile ./README.md ./agent.config ./lib"
  same "$(ls lib)" mine.py
  same "$(head -1 README.md)" "# my shop"
  lacks "$(grep -v '^#' agent.config)" "npm ci"
  has "$(make sync-template FROM="$SOURCE")" "No file to update"
  same "$(tail -1 .nightcrew/prompts/review.md)" "Be brief."
}
