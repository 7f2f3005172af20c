// A process of the kit's that outlives the command which starts it. That command waits for its word, or for its end.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure, lastLine } from "./failure.ts";
import { KIT } from "./kit.ts";

interface Options {
  args?: string[];
  /** On top of this process's own. */
  env?: NodeJS.ProcessEnv;
  /** Ends the wait, and the process too. */
  signal?: AbortSignal;
}

/**
 * `script` is under scripts/, and `log` is started afresh. Resolves to the process id, or to nothing if the script had
 * nothing to do. If it fails first, its own error is thrown.
 */
export async function startInBackground(script: string, log: string, options: Options): Promise<number | undefined> {
  const { args = [], env, signal } = options;
  mkdirSync(dirname(log), { recursive: true });
  const file = openSync(log, "w", 0o600);
  const child = spawn(process.execPath, [join(KIT, "scripts/load.cjs"), join(KIT, "scripts", script), ...args], {
    cwd: KIT,
    env: { ...process.env, ...env },
    detached: true,
    stdio: ["ignore", file, file, "ipc"],
  });
  closeSync(file);
  const [first] = await Promise.race([once(child, "message", { signal }), once(child, "exit")]).catch((error) => {
    child.kill();
    throw signal?.reason ?? error;
  });
  child.unref();
  if (first === "started") return child.pid;
  if (first === 0) return undefined;
  throw new Failure(lastLine(readFileSync(log, "utf8")).replace(/^nightcrew: /, "") || `${script} died as it started`);
}

/** The script's side. It does nothing in one that was started by hand. */
export function sayStarted(): void {
  if (process.connected) process.send?.("started", () => process.connected && process.disconnect());
}
