// Opens a copy of a ticket's branch in the user's editor. An editor runs what it finds in a folder, so it never gets a
// sandbox's: the copy has no .git and no links, and each control that the branch has changed is renamed.

import { spawn } from "node:child_process";
import { existsSync, lstatSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../lib/failure.ts";
import { changes } from "../../lib/git/changes.ts";
import { controlsOf } from "../../lib/landing/controls.ts";
import { isAlive, SELF } from "../../lib/lock.ts";
import type { Run } from "../../lib/run.ts";
import { hostEnv } from "../../lib/shell.ts";
import { some } from "../../lib/terminal.ts";
import { workOf } from "../../lib/tickets.ts";
import { slugOf, type Ticket } from "../../lib/trackers/ticket.ts";

const EDITORS = ["code", "cursor", "zed", "subl", "idea"];
const NEEDS_TERMINAL = /^(n?vim?|nano|pico|micro|hx|kak|ed)$/;

/** This server's copies, and those of a server that was killed. */
export function removeCopies(): void {
  for (const name of existsSync(tmpdir()) ? readdirSync(tmpdir()) : []) {
    const owner = /^nightcrew-view-(\d+-\w+)@/.exec(name)?.[1];
    if (!owner || (owner !== SELF && isAlive(owner))) continue;
    const path = join(tmpdir(), name);
    if (lstatSync(path, { throwIfNoEntry: false })?.uid === process.getuid?.())
      rmSync(path, { recursive: true, force: true });
  }
}

async function copyOf(run: Run, ticket: Ticket): Promise<{ folder: string; renamed: string[] }> {
  const { repo } = run;
  const { fork, tip } = await workOf(run, ticket);
  const scratch = mkdtempSync(join(tmpdir(), `nightcrew-view-${SELF}@`));
  const [folder, index] = [join(scratch, slugOf(ticket)), join(scratch, "index")];
  // The branch's .gitattributes could pick one of the user's filters, which may be a script that it has changed.
  const filters = [...repo.settings.keys()].filter((key) => /^filter\..+\.(smudge|process|required)$/.test(key));
  const options = ["core.symlinks=false", "core.sparseCheckout=false", ...filters.map((key) => `${key}=`)];
  const git = options.flatMap((option) => ["-c", option]);
  await repo.sh.with({ env: { GIT_INDEX_FILE: index } })`
    git ${git} read-tree ${tip} && git ${git} checkout-index -a ${`--prefix=${folder}/`}`;
  rmSync(index);

  const controls = await controlsOf(run);
  const renamed = (await changes(repo, fork, tip))
    .map(({ path }) => path)
    .filter((path) => controls.kindOf(path) || controls.isCheckSetting(path) || /(^|\/)node_modules\//i.test(path))
    .filter((path) => existsSync(join(folder, path)));
  for (const path of renamed) renameSync(join(folder, path), join(folder, `${path}.held`));
  return { folder, renamed };
}

export async function openInEditor(run: Run, ticket: Ticket): Promise<string> {
  const { folder, renamed } = await copyOf(run, ticket);
  const { PATH = "" } = hostEnv();
  const chosen = [process.env.VISUAL, process.env.EDITOR].find(
    (line) => line && !NEEDS_TERMINAL.test(basename(line.split(" ")[0] ?? "")),
  );
  const editor = chosen ?? EDITORS.find((name) => PATH.split(delimiter).some((bin) => existsSync(join(bin, name))));
  const where = `A copy of the branch is in ${folder} until make agent-web ends. Edits there do not come back.`;
  if (!editor) throw new Failure(`${where} To open it from here, start make agent-web with VISUAL set to an editor.`);

  // As git does, it leaves the words of VISUAL to the shell.
  const options = { cwd: "/", env: { ...process.env, PATH }, detached: true, stdio: "ignore" } as const;
  const child = spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", folder], options);
  child.unref();
  const code = await Promise.race([
    new Promise((resolve) => child.on("error", resolve).on("exit", resolve)),
    sleep(1000),
  ]);
  if (code) throw new Failure(`${editor} failed (${code}); check VISUAL. ${where}`);
  return renamed.length > 0 ? `${where}\nGiven the ending .held, so that they do not run: ${some(renamed)}` : where;
}
