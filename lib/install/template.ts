// Turns a repository that was made from the kit, as a GitHub template, into a project with a copy of the kit.

import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Shell, shell } from "../shell.ts";
import { print, some } from "../terminal.ts";
import { COPY, createCopy, shippedBy, shippedTree } from "./copy.ts";
import { Store } from "./store.ts";
import { wireIn } from "./wiring.ts";

const THIS_FILE = "lib/install/template.ts";
/** Edits to these are edits to the kit, and move with it. Any other file that was edited is now the project's. */
const CODE = /^(agents|docker|lib|prompts|scripts|templates)\/|^(Makefile|package(-lock)?\.json|tsconfig\.json)$/;
/** What the kit has beside the files that it ships. */
const WORKSHOP =
  /^(test|\.ci|\.github|templates\/demo)\/|^scripts\/(bench|demo|lint|soak|test)\.|^(README\.md|biome\.json|\.shellcheckrc)$/;

/**
 * GitHub starts such a repository with one commit that holds the whole kit, whereas the kit's own history starts before
 * this file. A shallow clone hides that history, and a repository with the kit's name may be a squashed mirror.
 */
async function templateCommit(root: string, sh: Shell): Promise<string | undefined> {
  if (!existsSync(join(root, THIS_FILE)) || existsSync(join(root, COPY))) return undefined;
  if ((await sh`git rev-parse --is-shallow-repository`) === "true") return undefined;
  if (/[/:]nightcrew(\.git)?\/?$/im.test((await sh.try`git config remote.origin.url`).stdout)) return undefined;
  const first = (await sh.try`git rev-list --first-parent --max-parents=0 HEAD`).stdout.trim();
  return first && (await sh.ok`git cat-file -e ${`${first}:${THIS_FILE}`}`) ? first : undefined;
}

function remove(root: string, path: string): void {
  rmSync(join(root, path), { force: true });
  for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) {
    if (!existsSync(join(root, folder)) || readdirSync(join(root, folder)).length > 0) return;
    rmdirSync(join(root, folder));
  }
}

/**
 * True if it moved the kit. The running kit's files are then gone from where they were, so the caller must load and
 * read no more of them: `finishInCopy` carries on.
 */
export async function adoptTemplate(root: string): Promise<boolean> {
  const sh = shell({ cwd: root });
  const first = await templateCommit(root, sh);
  if (!first) return false;

  using store = await Store.open();
  const paths = (listed: string): string[] => listed.split("\0").filter(Boolean);
  const [original, current] = [store.newFolder(), store.newFolder()];
  for (const folder of [original, current]) await sh`git archive ${first} | tar -xf - -C ${folder}`;
  const isShipped = shippedBy(original);
  const ofKit = paths(await sh`git ls-tree -r --name-only -z ${first}`).filter(
    (it) => isShipped(it) || WORKSHOP.test(it),
  );
  const edited = paths(await sh`git diff --name-only --no-renames -z ${first} --`).filter((it) => ofKit.includes(it));
  const moved = edited.filter((path) => CODE.test(path) && isShipped(path));
  const kept = edited.filter((path) => !moved.includes(path) && existsSync(join(root, path)));

  for (const path of moved) {
    rmSync(join(current, path));
    if (existsSync(join(root, path))) cpSync(join(root, path), join(current, path));
  }
  const [pristine, files] = await Promise.all([shippedTree(store, original, root), shippedTree(store, current, root)]);
  await createCopy(store, root, { files, pristine }, []);
  for (const path of ofKit) if (!kept.includes(path)) remove(root, path);
  if (existsSync(join(root, "node_modules"))) renameSync(join(root, "node_modules"), join(root, COPY, "node_modules"));

  if (!kept.includes("README.md")) writeFileSync(join(root, "README.md"), readme(basename(root)));
  wireIn(root);
  print(`Moved the kit to ${COPY}/, and took away its README, tests, CI and settings. Nothing is committed yet.`);
  if (kept.length > 0) print(`You had edited these, so they stay: ${some(kept)}`);
  return true;
}

/** Runs one of the kit's scripts from the project's copy, on this terminal, and gives its exit code. */
export function finishInCopy(root: string, script: string): number {
  const args = [join(root, COPY, "scripts/exec.sh"), script, ...process.argv.slice(2), `REPO=${root}`];
  return spawnSync("bash", args, { cwd: root, stdio: "inherit" }).status ?? 1;
}

function readme(name: string): string {
  return `# ${name}

Coding agents work through this project's tickets. \`make agent-run\` starts them, and \`make agent-help\` lists the other
commands. The settings are in \`agent.config\`, and the manual is in [${COPY}/docs](${COPY}/docs).
`;
}
