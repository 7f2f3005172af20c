#!/usr/bin/env bats
# make agent-init and make agent-addon, on real projects.

load support/project
load support/engines

setup() {
  new_project
  rm agent.config
  export AGENT_SANDBOX=none
}

teardown() { leave_backend; }

@test "an npm project gets gates that are green, and red once its code breaks" {
  echo '{"name": "shop", "scripts": {"test": "node --test"}}' >package.json
  echo 'exports.total = (a, b) => a + b;' >cart.js
  echo 'require("node:assert").equal(require("./cart.js").total(1, 2), 3);' >cart.test.js
  npm install --package-lock-only --offline --silent
  commit
  run -0 mk agent-init
  has "$output" "Found npm."
  has "$output" "CLAUDE_CODE_OAUTH_TOKEN=<paste it here>"
  has "$(mk gates 2>&1)" "green: main"

  echo 'exports.total = (a, b) => a - b;' >cart.js
  commit
  run -2 mk gates
  has "$output" "test failed"
}

@test "a Python project installs its requirement from an index, in a real sandbox" {
  use_backend bwrap
  /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || skip "needs python3-venv"
  export PATH=/usr/bin:$PATH
  local index=$BATS_TEST_TMPDIR/index wheel=$BATS_TEST_TMPDIR/wheel
  mkdir -p "$index/simple/rates" "$wheel/rates-1.0.dist-info" tests
  echo 'VAT = 20' >"$wheel/rates.py"
  printf 'Metadata-Version: 2.1\nName: rates\nVersion: 1.0\n' >"$wheel/rates-1.0.dist-info/METADATA"
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$wheel/rates-1.0.dist-info/WHEEL"
  touch "$wheel/rates-1.0.dist-info/RECORD"
  python3 -m zipfile -c "$index/simple/rates/rates-1.0-py3-none-any.whl" "$wheel"/*
  serve python3 -u -c 'import http.server as h, os, sys
os.chdir(sys.argv[1])
server = h.ThreadingHTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
print("listening", server.server_port)
server.serve_forever()' "$index"
  export PIP_INDEX_URL=http://localhost:$PORT/simple

  echo 'rates==1.0' >requirements.txt
  printf 'import rates\ndef gross(net): return net + net * rates.VAT // 100\n' >shop.py
  printf '%s\n' 'import shop, unittest' 'class Shop(unittest.TestCase):' \
    '    def test_gross(self): self.assertEqual(shop.gross(100), 120)' >tests/test_shop.py
  commit
  run -0 env ANTHROPIC_API_KEY=made-up-key-1 make -s -C "$KIT" REPO="$PROJECT" agent-init
  lacks "$output" credential
  run -0 mk gates
  has "$(logs 'gates-*')" "Ran 1 test"
}

@test "an add-on queues one ticket, keeps the user's rules and the base green, and changes nothing the second time" {
  echo AGENT_RULES=rules.md >agent.config
  printf 'Mine' >rules.md
  ticket 4
  mk agent-addon NAME=nextjs FOLDER=apps/site
  commit
  same "$(queue_field 5 state)" ready
  same "$(head -n 1 rules.md)" Mine
  has "$(cat rules.md)" "web app, in apps/site/"
  mk gates
  has "$(mk agent-addon NAME=NextJS FOLDER=apps/site)" "nothing was changed"
  run -1 kit_script setup/addon.ts NAME=fastapi FOLDER=tickets
  has "$output" "tickets/ is in use"
  same "$(git status --porcelain)" ""
}
