// The launcher's peak memory, and the size of its logs, while an agent prints 1 GB and its ticket lands.

import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KIT } from "../../lib/kit.ts";
import { shell } from "../../lib/shell.ts";
import type { Figure } from "../../scripts/bench.ts";

const MB = 1024 ** 2;
const EVENT = JSON.stringify({
  type: "assistant",
  message: { content: [{ type: "text", text: "Some words. ".repeat(16) }] },
});
const FLOODS = [
  { name: "short lines", source: "yes 'a short line'" },
  { name: "JSON lines with a reader", source: `yes '${EVENT}'`, reader: true },
  { name: "one endless line", source: "tr '\\0' x </dev/zero" },
];

export async function* measure(): AsyncIterable<Figure> {
  for (const { name, source, reader } of FLOODS) {
    const home = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
    const project = join(home, "project");
    mkdirSync(join(project, "tickets"), { recursive: true });
    const files = {
      ".gitconfig": "[user]\nname = Bench\nemail = bench@localhost\n",
      "package.json": '{"type": "module"}',
      "peak.cjs": `process.on("exit", () => require("fs").writeFileSync(__dirname + "/peak", String(process.resourceUsage().maxRSS)));`,
      "agent.sh": `#!/usr/bin/env bash
        if [ "$AGENT_STEP" = implement ]; then ${source} | head -c ${1024 * MB} && touch work.txt; fi
        echo '{"status": "done"}' >"$AGENT_REPORT"`,
      ...(reader && { "agent.ts": `export { reader } from ${JSON.stringify(join(KIT, "agents/claude.ts"))};` }),
      "project/agent.config": `AGENT_SANDBOX=none\nAGENT_RUNTIME=${home}/agent.sh\nGATE_TEST=true\n`,
      "project/tickets/1-print.md": "---\ntitle: Print\nstatus: ready-for-agent\n---\nPrint a lot.\n",
    };
    for (const [path, text] of Object.entries(files)) writeFileSync(join(home, path), text);
    const sh = shell({ cwd: project, env: { PATH: process.env.PATH ?? "", HOME: home, SHLVL: "1", REPO: project } });
    try {
      await sh`git init -q -b main && git add -A && git commit -qm Start`;
      const started = performance.now();
      await sh.with({
        cwd: KIT,
      })`${process.execPath} --require ${join(home, "peak.cjs")} scripts/load.cjs ${join(KIT, "scripts/run.ts")} N=1`;
      const seconds = (performance.now() - started) / 1000;
      const logs = join(project, ".git/nightcrew/logs");
      const bytes = readdirSync(logs).reduce((sum, file) => sum + statSync(join(logs, file)).size, 0);
      yield {
        what: `${name}: peak memory`,
        value: Number(readFileSync(join(home, "peak"), "utf8")) / 1024,
        unit: "MB",
        under: 250,
      };
      yield { what: `${name}: logs`, value: bytes / MB, unit: "MB", under: reader ? 41 : 21 };
      yield { what: `${name}: the whole run`, value: seconds, unit: "s" };
    } finally {
      rmSync(home, { recursive: true, force: true });
    }
  }
}
