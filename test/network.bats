#!/usr/bin/env bats
# The real npm in a real sandbox, with a company's registry and proxy on loopback.

load support/project
load support/engines

TOKEN=made-up-token-0123456789
PASSWORD=made-up-password-0123456789

setup() {
  new_project
  unset NODE_EXTRA_CA_CERTS SSL_CERT_FILE
  use_backend bwrap
  echo '{"dependencies": {"@corp/greeting": "1.0.0"}}' >package.json
  # The sandbox gets the secrets only as a pattern that does not match itself.
  cat >check.sh <<'SCRIPT'
secret='made-up-[a-z]*-[0]123456789'
node -p 'require("@corp/greeting")'
grep resolved package-lock.json
echo "found [$({
  env | grep "$secret"
  grep -als "$secret" /proc/[0-9]*/{environ,cmdline}
  grep -rals -D skip "$secret" "$NIGHTCREW_ROOT" /tmp /etc
} | wc -l)]"
SCRIPT
  echo 'GATE_CHECK=bash check.sh' >agent.config
  commit
  setting "AGENT_SETUP=npm install --no-audit --fetch-retries=0"
}
teardown() { leave_backend; }

# company NAME TOKEN starts the registry on $PORT, and makes its proxy the host's.
company() {
  cd "$KIT" && serve node --import tsx test/support/company.ts "$1" "$2" "me:$PASSWORD" "$SYNC"
  cd "$PROJECT" && HTTPS_PROXY=http://me:$PASSWORD@127.0.0.1:$(cat "$SYNC/proxy-port")
  export HTTPS_PROXY
}
logs() { cat "$PROJECT"/.git/nightcrew/logs/*.log; }
requests() { grep -h token "$BATS_TEST_TMPDIR"/server.*; }

@test "promise 3: npm installs from a private registry, and the token is nowhere in the sandbox" {
  company localhost "$TOKEN"
  printf '%s\n' "@corp:registry=https://localhost:$PORT/npm/" "//localhost:$PORT/npm/:_authToken=$TOKEN" \
    "cafile=$SYNC/company.pem" >"$HOME/.npmrc"
  echo "npm unpublish --force --fetch-retries=0 @corp/greeting || true" >>check.sh
  commit

  run -0 mk gates
  has "$(logs)" "hello from the registry"
  has "$(logs)" "\"resolved\": \"https://localhost:$PORT/npm/@corp/greeting/-/greeting-1.0.0.tgz\""
  has "$(logs)" "found [0]"
  has "$(requests)" "greeting-1.0.0.tgz with the token"
  same "$(requests | grep -v ^GET | cut -d ' ' -f 1,3)" "DELETE without"
}

@test "promise 3: npm works behind a proxy that signs TLS again, and the proxy's password stays outside" {
  company registry.corp.test ""
  export npm_config_registry=https://registry.corp.test/npm/ AGENT_ENV=HTTPS_PROXY
  run ! mk gates
  has "$(logs)" UNABLE_TO_VERIFY_LEAF_SIGNATURE

  git commit -q --allow-empty -m "Ask again"
  NODE_EXTRA_CA_CERTS=$SYNC/company.pem run -0 mk gates
  has "$(logs)" "hello from the registry"
  has "$(logs)" "found [0]"
}

@test "promise 4: a branch's .npmrc selects no registry and no token, and the refusal says what to add" {
  company registry.corp.test "$TOKEN"
  echo "//registry.corp.test/:_authToken=$TOKEN" >"$HOME/.npmrc"
  echo "registry=https://registry.corp.test/npm/" >.npmrc
  commit
  run ! mk gates
  has "$output" "it was refused registry.corp.test, which AGENT_ALLOW_HOSTS would allow"
  same "$(requests)" ""
}

@test "a proxy that cannot be used is one clear line" {
  HTTPS_PROXY=socks5://127.0.0.1 run -1 kit_script steps/gates.ts
  has "$output" "nightcrew: HTTPS_PROXY must be an http:// or https:// address"
}
