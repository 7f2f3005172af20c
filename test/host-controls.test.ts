// What runs on the host, or builds the sandbox, is held whatever it is called.

import assert from "node:assert/strict";
import { test } from "node:test";
import { controlsOf } from "../lib/landing/controls.ts";
import { Repository } from "./support/repository.ts";

const project = new Repository();
const run = await project.open({ AGENT_UNPROTECTED: "tools/", AGENT_DOCKERFILE: "tools/agents.docker" });

async function held(AGENT_NOTIFY: string, paths: string[]): Promise<string[]> {
  const { kindOf, isReleased } = await controlsOf({ ...run, config: { ...run.config, AGENT_NOTIFY } });
  return paths.filter((path) => kindOf(path) && !isReleased(path));
}

test("promise 4: what AGENT_NOTIFY names is held, and cannot be released", async () => {
  for (const [command, path] of [
    ["tools/ping.sh", "tools/ping.sh"],
    ["sh ping", "ping"],
    ['timeout 5 node "$PWD"/tools/ping "$NIGHTCREW_MESSAGE"', "tools/ping.js"],
    [`'${project.root}/tools/my ping.py'`, "tools/my ping.py"],
    ["sh -c 'curl -K tools/curlrc; true'", "tools/curlrc"],
    ["cd tools && ./ping", "tools/ping"],
    ["python3 -m ping", "ping.py"],
    ["ntfy publish shop done. && test/ping.js", "test/ping.js"],
  ])
    assert.deepEqual(await held(command, [path, "shop/cart.js", "src/ping.js"]), [path], command);
});

test("promise 4: the project's Dockerfile, the installed kit, skills and service units are held", async () => {
  const paths = `tools/agents.docker .nightcrew/scripts/steps/land.ts .claude/skills/nightcrew/SKILL.md
    .agents/skills/nightcrew/SKILL.md ops/nightcrew@.service ops/nightcrew.plist`.split(/\s+/);
  assert.deepEqual(await held("", [...paths, "ios/Info.plist", "src/user.service.ts", "Dockerfile"]), paths);
});
