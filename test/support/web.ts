// The real `make agent-web` on a free port, and Chromium to use it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";
import { KIT } from "../../lib/kit.ts";

export const CHROMIUM: string | undefined = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium-headless-shell", "chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export async function openBrowser(): Promise<Browser> {
  const { chromium } = await import("playwright-core");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: CHROMIUM, args });
}

export async function startWeb(root: string, env: NodeJS.ProcessEnv) {
  const child = spawn("bash", [join(KIT, "scripts/exec.sh"), "web/command.ts"], { cwd: root, env });
  const ended = once(child, "exit");
  let said = "";
  child.stderr.on("data", (text) => {
    said += text;
  });
  const [first] = await Promise.race([once(child.stdout, "data"), ended]);
  if (!Buffer.isBuffer(first)) throw new Error(`the server did not start: ${said}`);
  async function stop(): Promise<void> {
    child.kill();
    await ended;
  }
  return { url: String(first).trim(), pid: child.pid ?? 0, stop };
}
