// Runs one of the kit's commands as make would. Its arguments are variables, which no shell reads.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Failure, lastLine } from "../../lib/failure.ts";
import { KIT, kitFile } from "../../lib/kit.ts";
import { oneLine, plain } from "../../lib/terminal.ts";

export type Variables = Record<string, string | undefined>;

const KEPT_CHARACTERS = 20_000;

/** Resolves to what it printed. Its own limits end it. */
export async function runScript(
  script: string,
  variables: Variables,
  progress: (line: string) => void,
): Promise<string> {
  // An argument that happens to be in the server's environment, such as BRANCH or UNPUSHED, was not meant for this.
  const taken = /^\/\/ Usage: .*/m.exec(kitFile(`scripts/${script}`))?.[0].match(/[A-Z_]+(?==)/g) ?? [];
  const unset = Object.fromEntries([...taken, "DRY_RUN", "NIGHTCREW_ARGS"].map((name) => [name, undefined]));
  const child = spawn("bash", [join(KIT, "scripts/exec.sh"), script], {
    env: { ...process.env, ...unset, ...variables },
    stdio: ["ignore", "pipe", "pipe"],
    // Ctrl-C is for the page alone.
    detached: true,
  });
  let [stdout, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    stdout = (stdout + text).slice(-KEPT_CHARACTERS);
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr = (stderr + text).slice(-KEPT_CHARACTERS);
    progress(oneLine(lastLine(stderr)) || "…");
  });
  const [code] = await once(child, "close");
  if (code === 0) return plain(stdout).trim();
  const error = /^nightcrew: (.*)/m.exec(stderr)?.[1];
  throw new Failure([stdout.trim(), error].filter(Boolean).join("\n") || lastLine(stderr) || `${script} was ended`);
}
