#!/usr/bin/env bats
# Follows "Adding a runtime" in docs/runtimes.md. Junie is a stand-in, which reads its profile and calls the model.

load support/project
load support/engines
load support/runtimes

teardown() { leave_backend; }

# block LANGUAGE prints that section's code block.
block() { sed -n '/^## Adding a runtime/,$p' "$KIT/docs/runtimes.md" | sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" | sed '1d;$d'; }

@test "the adapter on the page lands a ticket with its tokens counted, and without the key" {
  new_project && ticket 1
  mkdir tools && block bash >tools/junie.sh
  [ "$(wc -l <tools/junie.sh)" -le 20 ]
  cat >"$SYNC/junie.cjs" <<'JS'
const fs = require("node:fs");
const flags = Object.fromEntries(process.argv.slice(2).map((flag) => flag.split("=")));
const { id, baseUrl, apiKey } = require(`${flags["--model-location"]}/${flags["--model"].replace("custom:", "")}.json`);
const body = JSON.stringify({ model: id, input: fs.readFileSync(0, "utf8") });
fetch(baseUrl, { method: "POST", headers: { authorization: `Bearer ${apiKey}` }, body }).then(async (reply) => {
  fs.writeFileSync("1.txt", `${(await reply.json()).status} ${apiKey}`);
  fs.writeFileSync(process.env.AGENT_REPORT, '{"status": "done"}');
});
JS
  program junie <<<"exec node $SYNC/junie.cjs \"\$@\""
  model
  export OPENAI_API_KEY=$KEY OPENAI_BASE_URL=$URL/v1

  eval "$(block sh | sed 's/^make /mk /')"
  same "$(landed)" 1
  has "$(cat 1.txt)" "completed nightcrew-"
  same "$(requests '[r.url, r.model, r.headers.authorization].join(" ")')" "/v1/responses gpt-5.5 Bearer $KEY"
  grep -q "Do the work of ticket 1" "$SYNC/req-1.json"
  recorded_what_was_served
}
