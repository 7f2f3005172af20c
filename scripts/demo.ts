// Summary: Watch the real loop work a small project, with a scripted agent and no key
// Usage: make demo

import { cpSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { plainCommand, stopOnSignals } from "../lib/command.ts";
import { SCHEMA } from "../lib/config/schema.ts";
import { KIT } from "../lib/kit.ts";
import { openRun, type Run } from "../lib/run.ts";
import { engineShell } from "../lib/sandboxes/container.ts";
import { sandboxesRemoved } from "../lib/sandboxes/removal.ts";
import { shell } from "../lib/shell.ts";
import { print } from "../lib/terminal.ts";
import { runQueue } from "./run.ts";

async function createProject(): Promise<string> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "nightcrew-demo-")));
  cpSync(join(KIT, "templates/demo"), folder, { recursive: true });
  await shell({ cwd: folder })`git init -q -b main --template= &&
    git config user.name "Nightcrew demo" && git config user.email demo@localhost && git config commit.gpgSign false &&
    git add -Af && git -c core.hooksPath=/dev/null commit -qm "Start the shop"`;
  return folder;
}

/** The best sandbox that starts without a download. `none` will do here, because the agent is our own script. */
async function openWithSandbox(folder: string, asked: string | undefined, image: string): Promise<Run> {
  for (const name of asked ? [asked] : ["docker", "podman", "bwrap", "none"]) {
    const isEngine = name === "docker" || name === "podman";
    if (isEngine && !asked && !(await engineShell().with({ seconds: 5 }).ok`${name} image inspect ${image}`)) continue;
    const forCluster = Object.entries(process.env).filter(([key]) => key.startsWith("AGENT_KUBE_"));
    const settings = {
      AGENT_SANDBOX: name,
      ...(isEngine && { AGENT_IMAGE: image }),
      ...(name === "kubernetes" && { AGENT_IMAGE: image, ...Object.fromEntries(forCluster) }),
    };
    const run = await openRun(folder, { env: settings });
    if (!asked && name !== "none" && !(await run.sandboxes().catch(() => false))) continue;
    writeFileSync(
      join(folder, "agent.config.local"),
      Object.entries(settings)
        .map((pair) => `${pair.join("=")}\n`)
        .join(""),
    );
    return run;
  }
  throw new Error("no sandbox was tried");
}

plainCommand(import.meta, async () => {
  const folder = await createProject();
  const { AGENT_SANDBOX, AGENT_IMAGE } = process.env;
  const run = await openWithSandbox(
    folder,
    AGENT_SANDBOX === "auto" ? undefined : AGENT_SANDBOX,
    AGENT_IMAGE || SCHEMA.AGENT_IMAGE_FROM(""),
  );
  stopOnSignals(run);
  const code = await runQueue(run);

  // The project stays for the user to look at. Its warm layer would only take up room.
  const { backend } = await run.sandboxes();
  await sandboxesRemoved();
  for (const layer of await backend.layers()) await backend.removeLayer(layer);
  print(`
That was the real loop, in the ${backend.name} sandbox, with a scripted agent. The project is yours to look at:
  git -C ${folder} log --graph --oneline
  make agent-queue REPO=${folder}
  make land N=9 REPO=${folder}`);
  return code;
});
